// A seccomp filter makes vtshim fall back to kernel threads, at whatever point of their calls the
// other workers are. It changes no outcome.
#include "support/filters.h"
#include "workload.h"

void fall_back_randomly(struct role *role) {
    if (!get_random(&role->random_state, 8) && role->scenario->workload->allows_fallback)
        forbid_syscall_in_all_threads(SYS_reboot);
}

static void delay_and_fall_back(struct role *role) {
    delay_randomly(role);
    fall_back_randomly(role);
    record_outcome(role, "done");
}

const struct scenario_type fallback_scenario = {"fallback", delay_and_fall_back, nullptr};
