# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# The project's paths, and functions that build its targets. Source this file.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# make's BUILD as an absolute path.
OUT=$(cd "$ROOT" && realpath -m "${BUILD:-build}")
# The library under test. Set LIBRARY to test another build of it.
SHIM=$(realpath -m "${LIBRARY:-$OUT/libvtshim.so}")
# Holds downloads, and builds that are slow to repeat.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/vtshim
# Exists only where need_compiler had to install GCC, and then takes precedence.
GCC_WRAPPERS=$CACHE/gcc-16/wrappers
PATH=$GCC_WRAPPERS:$PATH

exit_with_error() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Prints the comment at the top of the running script.
print_usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# exit_with_usage ARGUMENT: exits with 0 if ARGUMENT is -h or --help, and with 2 otherwise.
exit_with_usage() {
    [[ $1 == -h || $1 == --help ]] && print_usage && exit 0
    print_usage >&2
    exit 2
}

# build_targets TARGET...: each TARGET is relative to $OUT. NO_BUILD=1 skips the build.
build_targets() {
    [[ ${NO_BUILD-} ]] && return
    make --silent --no-print-directory -C "$ROOT" -j "$(nproc)" "${@/#/${BUILD:-build}/}" ||
        exit_with_error "the build failed"
}

build_shim() {
    [[ ${LIBRARY-} ]] || build_targets libvtshim.so
    [[ $SHIM != *[\ :]* ]] ||
        exit_with_error "LD_PRELOAD cannot hold a path with a space or a colon: $SHIM"
    # The loader only warns about a library that it cannot load, and every test would pass.
    LD_PRELOAD=$SHIM grep -qF "$SHIM" /proc/self/maps || exit_with_error "cannot preload $SHIM"
}
