# shellcheck shell=bash
# Shared by the system tests. Source this file.

source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/suite.sh"
source "$ROOT/scripts/lib/modes.sh"
source "$ROOT/scripts/lib/packages.sh"

# shellcheck disable=SC2034 # for the scripts that source this
readonly SUITE_DIRECTORY=$ROOT/tests/system DETECT_THREADS=$OUT/system/detect_threads

# Behaviour programs that together cover each subsystem, and need no privilege.
readonly SAMPLE_PROGRAMS=(
    tls_survives_blocking churn_keeps_rss_flat cxx_future_thread_local c11_threads
    every_blocking_call_parks cancel_in_fgets_unlocks_the_stream stop_the_world
    fork_while_threads_are_busy run_programs_from_threads spinners_outnumber_cores
    fd_changed_under_blocked_reader cpu_time_is_per_thread mutex_owner_is_the_thread
)

# run_sample_programs LABEL COMMAND...: runs COMMAND with each sample program as its last argument.
run_sample_programs() {
    local name
    build_targets "${SAMPLE_PROGRAMS[@]/#/behaviour/}"
    for name in "${SAMPLE_PROGRAMS[@]}"; do
        run_case "$1 $name" expect_quiet_success "${@:2}" "$OUT/behaviour/$name"
    done
}

expect_quiet_success() {
    expect_success run_with_timeout "$@"
    expect_no_message
}

# expect_thread_kind THREAD_KIND COMMAND...: COMMAND must run detect_threads.
expect_thread_kind() {
    expect_success run_with_timeout "${@:2}"
    grep -qx "$1 threads" "$OUTPUT" || fail_case "expected $1 threads: $(tail -n 1 "$OUTPUT")"
}

# expect_quiet_thread_kind THREAD_KIND COMMAND...
expect_quiet_thread_kind() {
    expect_thread_kind "$@"
    expect_no_message
}

# expect_fallback COMMAND...
expect_fallback() {
    expect_thread_kind kernel "$@"
    expect_one_message '^vtshim: using kernel threads: .'
}
