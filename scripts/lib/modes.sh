# shellcheck shell=bash
# The modes in which a program runs, without vtshim and with it. Source this file after suite.sh.

# shellcheck disable=SC2034 # for the scripts that source this
readonly ALL_MODES=(native default carriers-1 carriers-8 unpatched mprotect mdwe)

# run_in_mode MODE COMMAND...
run_in_mode() {
    local shim_env=(env "LD_PRELOAD=$SHIM" EXPECT_PARKED=1)
    case $1 in
    native) run_with_timeout "${@:2}" ;;
    default) run_with_timeout "${shim_env[@]}" "${@:2}" ;;
    carriers-*) run_with_timeout "${shim_env[@]}" "VTSHIM_CARRIERS=${1#*-}" "${@:2}" ;;
    unpatched) run_with_timeout "${shim_env[@]}" VTSHIM_PATCH=off "${@:2}" ;;
    mprotect) run_with_timeout "${shim_env[@]}" VTSHIM_GUARDS=mprotect "${@:2}" ;;
    mdwe) run_with_timeout "$OUT/behaviour/with_mdwe" "${shim_env[@]}" VTSHIM_PATCH=off "${@:2}" ;;
    *) exit_with_error "unknown mode $1" ;;
    esac
}
