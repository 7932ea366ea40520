# shellcheck shell=bash
# Minimal Debian roots, in which tests may install any package. Source this file.

source "$(dirname "${BASH_SOURCE[0]}")/project.sh"
source "$ROOT/scripts/lib/packages.sh"

can_mount() { unshare --mount true 2>/dev/null; }

get_debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep -m 1 . ||
        exit_with_error "apt lists no Debian mirror; run apt-get update"
}

# create_root RELEASE DIRECTORY: creates a root that holds only Debian's required packages.
create_root() {
    local cached=$CACHE/$1
    [[ -d $cached ]] || bootstrap_root "$1" "$cached" ||
        exit_with_error "cannot create the root; see $cached.log"
    cp -a "$cached" "$2" && cp /etc/hosts /etc/resolv.conf "$2/etc" || return
    # The root is temporary, so dpkg need not call fsync.
    echo force-unsafe-io >"$2/etc/dpkg/dpkg.cfg.d/unsafe-io"
}

# bootstrap_root RELEASE DIRECTORY
bootstrap_root() {
    local mirror
    need_packages debootstrap debian-archive-keyring || return
    mirror=$(get_debian_mirror) || exit
    echo "Creating a Debian root in $2" >&2
    mkdir -p "$CACHE" && rm -rf "$2.new"
    # debootstrap's mounts end with this namespace, even if it is interrupted.
    unshare --mount debootstrap --variant=minbase "$1" "$2.new" "$mirror" >"$2.log" 2>&1 &&
        mv "$2.new" "$2"
}

# run_in_root DIRECTORY [--share PATH]... [NAME=VALUE]... COMMAND...
# Of the host's files, COMMAND sees only /proc, /sys, /dev and each shared PATH.
run_in_root() { unshare --mount bash -c "$(declare -f enter_root); enter_root \"\$@\"" bash "$@"; }

# The part of run_in_root that runs in a mount namespace of its own.
# It uses pivot_root, because a process in a chroot may not create user namespaces.
enter_root() {
    local directory shared=(/proc /sys /dev)
    mount --bind "$1" "$1" && cd "$1" && shift || return
    while [[ $1 == --share ]]; do shared+=("$2") && shift 2; done
    for directory in "${shared[@]}"; do
        mkdir -p ".$directory" && mount --rbind "$directory" ".$directory" || return
    done
    pivot_root . mnt && umount --lazy /mnt &&
        exec env -u TMPDIR -u XDG_CACHE_HOME \
            PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

# install_in_root DIRECTORY PACKAGE...: a PACKAGE is a name, or the path of a .deb inside the root.
install_in_root() {
    run_in_root "$1" \
        bash -c "$(declare -f install_packages); install_packages \"\$@\"" bash "${@:2}"
}
