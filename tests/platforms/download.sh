# shellcheck shell=bash
# Downloads and caches releases of glibc and Linux. Source this file after suite.sh and debian.sh.

declare -rA GLIBC_SUITES=([2.36]=bookworm [2.41]=trixie [sid]=sid)
declare -rA KERNEL_SUITES=([6.1]=bookworm [6.12]=trixie)

# get_cached_directory NAME COMMAND...: prints the path of a directory that COMMAND has filled.
# COMMAND runs in an empty directory, and writes its result to ./result.
get_cached_directory() {
    local directory=$CACHE/platforms/$1 staging
    if [[ ! -d $directory ]]; then
        echo "Downloading $1 into $directory" >&2
        mkdir -p "$CACHE/platforms" && staging=$(mktemp -d "$directory.XXXXXX") || return
        (cd "$staging" && "${@:2}") >"$directory.log" 2>&1 && mv -T "$staging/result" "$directory"
        rm -rf "$staging"
        [[ -d $directory ]] || exit_with_error "cannot download $1; see $directory.log"
    fi
    echo "$directory"
}

# use_debian_suite SUITE: points apt at SUITE, with its state in the current directory.
use_debian_suite() {
    local mirror
    need_packages debian-archive-keyring && mirror=$(get_debian_mirror) || return
    mkdir -p state/lists/partial empty || return
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >sources
    cat >apt.conf <<END
Dir::Etc { SourceList "$PWD/sources"; SourceParts "$PWD/empty"; };
Dir::State "$PWD/state" { Status "/dev/null"; };
Dir::Cache "$PWD/state";
Acquire::Languages "none";
END
    export APT_CONFIG=$PWD/apt.conf
    apt-get update
}

download_debian_glibc() {
    use_debian_suite "$1" && apt-get download libc6 && dpkg-deb --extract libc6_*.deb files &&
        mv "$(dirname "$(find files -name libc.so.6)")" result
}

# Debian has no release with 2.34, the oldest that vtshim supports. conda-forge has AlmaLinux 9's.
download_oldest_glibc() {
    micromamba create --yes --root-prefix "$PWD/downloads" --prefix "$PWD/files" --always-copy \
        --override-channels --channel conda-forge sysroot_linux-64=2.34 &&
        mkdir result && cp --dereference files/*/sysroot/lib64/*.so.* result
}

# get_glibc_directory VERSION
get_glibc_directory() {
    if [[ $1 == 2.34 ]]; then
        command -v micromamba >/dev/null || exit_with_error "glibc 2.34 needs micromamba"
        get_cached_directory "glibc-$1" download_oldest_glibc
    else
        [[ ${GLIBC_SUITES[$1]-} ]] || exit_with_error "--glibc must be 2.34, 2.36, 2.41 or sid"
        get_cached_directory "glibc-$1" download_debian_glibc "${GLIBC_SUITES[$1]}"
    fi
}

# Keeps the image, and the modules for the emulator's file systems.
download_kernel() {
    local package
    need_packages xz-utils && use_debian_suite "$1" || return
    package=$(apt-cache depends linux-image-amd64 | awk '$1 == "Depends:" { print $2; exit }')
    apt-get download "$package" && dpkg-deb --extract "$package"_*.deb files || return
    mkdir -p result/modules && mv files/boot/vmlinuz-* result/image &&
        find files -regextype egrep -type f \
            -regex '.*/kernel/(drivers/virtio|net/9p|fs/(9p|netfs|fscache|overlayfs))/.*' \
            -exec mv -t result/modules {} + &&
        find result/modules -name '*.xz' -exec unxz {} +
}

# get_kernel_directory VERSION
get_kernel_directory() {
    [[ ${KERNEL_SUITES[$1]-} ]] || exit_with_error "--linux must be 6.1 or 6.12"
    get_cached_directory "linux-$1" download_kernel "${KERNEL_SUITES[$1]}"
}
