# shellcheck shell=bash
# Helpers for the tests in this directory. Source this file.

source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/suite.sh"
source "$ROOT/scripts/lib/packages.sh"

# shellcheck disable=SC2034 # for the scripts that source this
readonly PINS=$OUT/observe/pins LIFECYCLE=$OUT/observe/lifecycle WAITERS=$OUT/observe/waiters
readonly INSPECTOR=$OUT/vtshim-inspector PRELOAD=LD_PRELOAD=$SHIM

need_packages jq || exit
build_shim
build_targets vtshim-inspector observe/{pins,lifecycle,waiters,mangled,logger}

# run_with_shim [SETTING...] COMMAND...: must exit with 0. Leaves what it printed in $OUTPUT.
run_with_shim() { expect_success run_with_timeout "$PRELOAD" "$@"; }

run_inspector() { expect_success run_with_timeout "$INSPECTOR" "$@"; }

# get_mark_location PROGRAM MARK: the file and line that carry the mark.
get_mark_location() {
    echo "$1.c:$(grep -n "// mark: $2\$" "$ROOT/tests/observe/programs/$1.c" | cut -d: -f1)"
}

# expect_line REGEX [FILE]
expect_line() { grep -aqE -- "$1" "${2-$OUTPUT}" || fail_case "no line matches '$1'"; }

# expect_json FILE CONDITION
expect_json() {
    [[ -s $1 && $(jq "$2" "$1") == true ]] && return
    head -c 4000 "$1"
    fail_case $'\n'"condition is false for ${1##*/}: ${2//$'\n'/ }"
}

# wait_until COMMAND...: repeats COMMAND until it succeeds, for at most TIMEOUT seconds.
wait_until() {
    local deadline=$((SECONDS + TIMEOUT))
    until "$@"; do
        ((SECONDS < deadline)) || fail_case "timed out after $TIMEOUT s waiting for: $*"
        sleep 0.05
    done
}

# start_scenario [SETTING...] COMMAND...: starts COMMAND as $PID, and waits until it prints "ready"
# to the file scenario.log. It then runs until its stdin is closed.
start_scenario() {
    mkfifo stdin.fifo || exit
    env --default-signal "$@" <stdin.fifo >scenario.log 2>&1 &
    PID=$!
    trap 'kill -KILL "$PID" 2>/dev/null' EXIT
    exec {STDIN_FD}>stdin.fifo
    wait_until grep -qx ready scenario.log
}

has_exited() { ! kill -0 "$PID" 2>/dev/null; }

# expect_exit_status STATUS
expect_exit_status() {
    wait_until has_exited
    trap - EXIT
    wait "$PID"
    local status=$?
    ((status == $1)) || fail_case "the scenario ended with $(describe_status "$status")"
}

# Closes the scenario's stdin, and expects it to exit with 0.
finish_scenario() {
    exec {STDIN_FD}>&-
    expect_exit_status 0
}

# snapshot_matches COMMAND CONDITION [OPTION...]: also leaves the JSON document in $OUTPUT.
snapshot_matches() {
    run_inspector "$1" --json "${@:3}" "$PID" >/dev/null && [[ $(jq "$2" "$OUTPUT") == true ]]
}

# shellcheck disable=SC2034 # for the scripts that source this
readonly AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# expect_refusal REGEX COMMAND...
expect_refusal() {
    run_with_timeout "${@:2}" >"$OUTPUT" 2>&1
    (($? == 1)) || fail_case "expected exit status 1: $(head -n 1 "$OUTPUT")"
    expect_one_message "$1"
}

# Gives other users a copy of each program, since they may lack access to the source tree.
install_for_all_users() {
    ((EUID == 0)) || skip_case "needs root"
    chmod go+x "$SCRATCH" . && install -m 755 -t . "$SHIM" "$INSPECTOR" "$WAITERS" || exit
}

has_snapshot_sender() { grep -qsx vtshim-snapshot "/proc/$PID/task"/*/comm; }

# run_functions_as_cases FUNCTION...: a case for each.
run_functions_as_cases() {
    local name
    for name; do run_case "${name//_/ }" "$name"; done
}
