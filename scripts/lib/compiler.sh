# shellcheck shell=bash
# Installs GCC 16 from conda-forge where the system's compiler is older. Source this file.

source "$(dirname "${BASH_SOURCE[0]}")/project.sh"

# need_compiler: makes sure that make accepts the compiler on PATH. Reports an installation.
need_compiler() {
    make --silent -C "$ROOT" check-compiler 2>/dev/null && return
    command -v micromamba >/dev/null ||
        exit_with_error "needs GCC 16 as cc, or micromamba to install it from conda-forge"
    [[ -d $GCC_WRAPPERS ]] || install_gcc "${GCC_WRAPPERS%/*}" ||
        exit_with_error "cannot install GCC 16 from conda-forge"
}

# install_gcc PREFIX
install_gcc() {
    local name staging=$1/wrappers.new
    echo "Installing GCC 16 from conda-forge in $1" >&2
    rm -rf "$1"
    micromamba create --quiet --yes --root-prefix "$1.downloads" --prefix "$1" \
        --override-channels --channel conda-forge {gcc,gxx}_impl_linux-64=16 >&2 || return
    rm -rf "$1.downloads"

    # conda's specs put an rpath to PREFIX in every binary. Only test programs that use GCC's own
    # run-time libraries need one. The multilib entry adds Debian's multiarch directories.
    sed -i -e 's/%{!static:-rpath /%{fsanitize=*|fopenmp|shared-libgcc:-rpath /' \
        -e 's/^%include_noerr .*/*multilib:\n.:..\/lib:x86_64-linux-gnu ;\n/' \
        "$1"/lib/gcc/*/*/specs || return

    # The system's headers and libraries replace conda's sysroot.
    mkdir "$staging" || return
    for name in cc gcc c++ g++; do
        printf '#!/bin/bash\nexec %q --sysroot=/ "$@"\n' "$1/bin/x86_64-conda-linux-gnu-$name" |
            install -m 755 /dev/stdin "$staging/$name" || return
    done
    mv "$staging" "$GCC_WRAPPERS"
}
