# shellcheck shell=bash
# Runs test cases, a few at a time, and counts them. Source this file, call run_case for each
# case, and call end_suite last.
#
# A case is a command, usually a function. It runs in a subshell, in its own empty directory.
# It passes by exiting with 0, and is skipped by exiting with 77. The last line that it prints is
# its reason; the whole output of a failed case is kept in $OUT/logs.

source "$(dirname "${BASH_SOURCE[0]}")/project.sh"
source "$(dirname "${BASH_SOURCE[0]}")/totals.sh"

# Cases mostly wait, so more of them than there are CPUs can run at once.
JOBS=${JOBS:-$(($(nproc) + 1))}
# The seconds after which a program counts as hung. No test measures speed.
TIMEOUT=${TIMEOUT:-30}
# A command that run_with_timeout puts before each program.
LAUNCHER=()

unset LD_PRELOAD "${!VTSHIM_@}"
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
ulimit -S -c 0 -s 8192

SCRATCH=$(mktemp -d) || exit_with_error "cannot create a temporary directory"
trap 'rm -rf "$SCRATCH"' EXIT
touch "$SCRATCH/exit_statuses"

fail_case() {
    echo "$*"
    exit 1
}

skip_case() {
    echo "$*"
    exit 77
}

# run_with_timeout COMMAND...: runs COMMAND for at most TIMEOUT seconds, then kills its group.
run_with_timeout() {
    local group status
    # timeout leads a process group of its own, which Ctrl-C does not reach. The shell starts it
    # with SIGINT ignored. Just after its fork, it does not yet forward signals.
    trap 'kill -- "$!" "-$!" 2>/dev/null; exit 130' INT
    timeout --kill-after 2 "$TIMEOUT" "${LAUNCHER[@]}" env --default-signal "$@" &
    group=$!
    wait "$group" 2>/dev/null
    status=$?
    trap 'exit 130' INT
    kill -KILL -- "-$group" 2>/dev/null
    return "$status"
}

# describe_status STATUS: describes an exit status of run_with_timeout.
describe_status() {
    if (($1 == 124)); then
        echo "timed out after $TIMEOUT s"
    elif (($1 > 128 && $1 <= 192)); then
        echo "killed by SIG$(kill -l "$1")"
    else
        echo "exit $1"
    fi
}

# expect_success COMMAND...: fails the case unless COMMAND exits with 0. $OUTPUT gets its output.
expect_success() {
    local status
    "$@" >"$OUTPUT" 2>&1
    status=$?
    cat "$OUTPUT"
    ((status == 77)) && exit 77
    ((status == 0)) || fail_case "$(describe_status "$status"): $(tail -n 1 "$OUTPUT")"
}

# Prints vtshim's lines of $OUTPUT.
get_shim_messages() { grep -a '^vtshim:' "$OUTPUT"; }

expect_no_message() {
    ! get_shim_messages >/dev/null ||
        fail_case "unexpected message: $(get_shim_messages | head -n 1)"
}

# expect_one_message REGEX
expect_one_message() {
    [[ $(get_shim_messages | wc -l) == 1 && $(get_shim_messages) =~ $1 ]] ||
        fail_case "expected one message matching '$1', got '$(get_shim_messages | paste -sd '|')'"
}

# run_case NAME COMMAND...
run_case() {
    while (($(jobs -rp | wc -l) >= JOBS)); do wait -n; done
    execute_case "$@" &
}

execute_case() {
    local name=$1 directory status reason log
    trap 'exit 130' INT # a background job would ignore Ctrl-C
    directory=$(mktemp -d -p "$SCRATCH") || return
    OUTPUT=$directory.output
    (cd "$directory" && "${@:2}") </dev/null >"$directory.log" 2>&1
    status=$?
    # A misspelled assertion would otherwise let the case continue, and pass.
    ((status == 0)) && grep -qE ': line [0-9]+: \S+: command not found$' "$directory.log" &&
        status=127
    echo "$status" >>"$SCRATCH/exit_statuses"
    if ((status != 0)); then
        reason=$(tail -n 1 "$directory.log" | cut -c 1-300)
        log=$OUT/logs/${name//[^[:alnum:]_]/-}.log
    fi
    if ((status == 77)); then
        echo "SKIP $name: $reason"
    elif ((status != 0)); then
        install -D -m 644 "$directory.log" "$log"
        echo "FAIL $name: $reason (see ${log#"$ROOT"/})"
    fi
    rm -rf "$directory" "$directory.log" "$OUTPUT"
}

end_suite() {
    wait
    local exit_statuses=$SCRATCH/exit_statuses
    [[ -s $exit_statuses ]] || exit_with_error "no case was run"
    print_totals "$(grep -cx 0 "$exit_statuses")" "$(grep -cvxE '0|77' "$exit_statuses")" \
        "$(grep -cx 77 "$exit_statuses")"
}

# skip_suite REASON: skips the whole script, which counts as one case.
skip_suite() {
    run_case "${0##*/}" skip_case "$*"
    end_suite
    exit
}
