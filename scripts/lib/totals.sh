# shellcheck shell=bash
# Prints and sums the totals line that every suite ends with. Source this file.

# print_totals PASSED FAILED SKIPPED: succeeds if none failed.
print_totals() {
    local skipped=''
    (($3)) && skipped=", $3 skipped"
    echo "$1 passed, $2 failed$skipped"
    (($2 == 0))
}

# run_suites COMMAND...: runs each in turn, split at its spaces then sums their totals.
run_suites() {
    local pattern='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?'
    local suite words output status failures passed=0 failed=0 skipped=0
    output=$(mktemp) || return
    for suite; do
        echo "== $suite"
        read -ra words <<<"$suite"
        "${words[@]}" | tee "$output" | sed -u 's/^/   /'
        status=${PIPESTATUS[0]} failures=0
        if [[ $(tail -n 1 "$output") =~ $pattern ]]; then
            failures=${BASH_REMATCH[2]}
            ((passed += BASH_REMATCH[1], skipped += ${BASH_REMATCH[4]:-0}))
        elif ((status == 0)); then
            status='0, without totals'
        fi
        if [[ $status != 0 ]] && ((failures == 0)); then
            echo "FAIL $suite: exit $status"
            failures=1
        fi
        ((failed += failures))
    done
    rm -f "$output"
    print_totals "$passed" "$failed" "$skipped"
}
