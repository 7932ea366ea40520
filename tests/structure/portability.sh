# shellcheck shell=bash
# Checks that a library loads on machines other than the one that built it. Source this file after
# suite.sh.

readonly OLDEST_SUPPORTED_GLIBC=GLIBC_2.34

# check_glibc_versions [LIBRARY]
check_glibc_versions() {
    local newest
    newest=$(objdump -p "${1-$SHIM}" | grep -oE 'GLIBC_\S+' | sort -V | tail -n 1)
    [[ $newest ]] || fail_case "the library requires no glibc symbol version"
    printf '%s\n' "$newest" "$OLDEST_SUPPORTED_GLIBC" | sort -VC ||
        fail_case "the library requires $newest; expected at most $OLDEST_SUPPORTED_GLIBC"
}

# check_no_rpath [BINARY]
check_no_rpath() {
    expect_success readelf --dynamic "${1-$SHIM}"
    ! grep -E '\((RPATH|RUNPATH)\)' "$OUTPUT" || fail_case "the binary has an rpath"
}
