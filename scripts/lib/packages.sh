# shellcheck shell=bash
# Installs Debian packages on demand. Source this file.

# The packages that `make` needs, besides GCC 16.
# shellcheck disable=SC2034 # for the scripts that source this
BUILD_PACKAGES=(binutils libc6-dev make libzydis-dev libunwind-dev libdw-dev libjansson-dev
    libiberty-dev systemtap-sdt-dev)

# run_as_root COMMAND...: runs COMMAND directly as root, and through sudo otherwise.
run_as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages PACKAGE...: installs those that are missing, and lists them on stderr.
need_packages() {
    local package missing=()
    for package; do
        dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing missing packages: ${missing[*]}" >&2
    local log status=0
    log=$(mktemp) || return
    run_as_root bash -c "$(declare -f install_packages); install_packages ${missing[*]@Q}" \
        >"$log" 2>&1 || status=$?
    ((status == 0)) || { tail -n 20 "$log" && echo "Cannot install: ${missing[*]}"; } >&2
    rm -f "$log"
    return "$status"
}

# install_packages PACKAGE...: the part of need_packages that runs in a root shell of its own.
install_packages() {
    # Debian starts a service as it installs it, unless policy-rc.d exits with 101.
    if [[ ! -e /usr/sbin/policy-rc.d ]]; then
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
        install -m 755 /dev/stdin /usr/sbin/policy-rc.d <<<$'#!/bin/sh\nexit 101'
    fi
    # One unreachable source fails the update, yet the others may hold all that is needed.
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 \
        install --yes --no-install-recommends "$@"
}
