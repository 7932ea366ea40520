#include "runtime/process/task_limit.h"

#include "runtime/base/platform.h"
#include "runtime/io/syscalls.h"
#include "runtime/process/syscalls.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/pending_limit.h"

#include <linux/sysinfo.h>

static const char TASK_LIMIT_REASON[] = "the program limits its number of tasks";

static rlim_t read_task_limit(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel(prlimit64, 0, RLIMIT_NPROC, nullptr, &limit);
    return limit.rlim_cur;
}

/* The limit counts all of a user's tasks. The system's count is the only cheap bound on that. */
static bool may_refuse_carrier(rlim_t limit) {
    struct sysinfo system = {.procs = UINT16_MAX};
    if (limit != RLIM_INFINITY)
        kernel(sysinfo, &system);
    return limit <= (rlim_t)system.procs + count_live_threads();
}

void task_limit_prepare_for_new_user(void) {
    if (may_refuse_carrier(read_task_limit()) && kernel(getuid) <= 0)
        (void)fallback_request(TASK_LIMIT_REASON);
}

/* Why the process needs kernel threads under this new limit, or nullptr. */
static const char *get_fallback_reason(int resource, long address) {
    struct rlimit limit;
    if (!address || !copy_in(&limit, address) || limit.rlim_cur > limit.rlim_max)
        return nullptr;
    if (resource == RLIMIT_SIGPENDING && is_low_signal_limit(limit.rlim_cur))
        return SIGNAL_LIMIT_REASON;
    bool is_restrictive = resource == RLIMIT_NPROC && limit.rlim_cur < read_task_limit() &&
                          may_refuse_carrier(limit.rlim_cur);
    return is_restrictive ? TASK_LIMIT_REASON : nullptr;
}

long sys_set_limit(struct call *call) {
    bool by_id = call->number == SYS_prlimit64;
    int id = by_id ? (int)call->arg[0] : 0;
    const char *reason = !id || id == process_id || thread_find_by_id(id)
                             ? get_fallback_reason((int)call->arg[by_id], call->arg[by_id + 1])
                             : nullptr;
    /* If tasks have run out already, the threads stay virtual and the call still takes effect. */
    if (reason && call_restart_after_fallback(call, reason) == RESTART_ALWAYS)
        return RESTART_ALWAYS;
    return sys_setrlimit(call);
}
