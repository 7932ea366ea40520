# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# Shared by the installation tests. Source this file.

source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/debian.sh"

# The path of the clone inside a root.
readonly CHECKOUT=/usr/src/vtshim
# A command prefix that removes the variables of the calling build.
readonly CLEAN_ENV=(env -u BUILD -u LIBRARY -u NO_BUILD -u WARNINGS -u MAKEFLAGS)

# clone_repository DIRECTORY: like a user's clone, it holds only what is committed.
clone_repository() { git clone --quiet "file://$ROOT" "$1"; }

# copy_micromamba ROOT: Debian does not package it. It needs the host's CA certificates too.
copy_micromamba() {
    local certificates=/etc/ssl/certs/ca-certificates.crt
    install -t "$1/usr/local/bin" "$(command -v micromamba)" &&
        install -D -m 644 "$certificates" "$1$certificates"
}
