/* sys_priority.c: calls that read or set a thread's priority, policy or CPU affinity. */
#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/process/main_thread.h"
#include "runtime/process/syscalls.h"
#include "runtime/process/task_state.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"

#include <sched.h>
#include <sys/resource.h>

/* Whether a scheduling call asks for what an unbound thread has already. Many programs do. */
COLD static bool changes_nothing(const struct call *call) {
    uint64_t requested[MAX_SLOTS / 64] = {};
    uint64_t current[ARRAY_LENGTH(requested)] = {};
    int priority = -1;
    switch (call->number) {
    case SYS_setpriority:
        return (int)call->arg[2] < 20 &&
               20 - (int)call->arg[2] == kernel(getpriority, PRIO_PROCESS, monitor->tid);
    case SYS_sched_setscheduler:
        return (int)call->arg[1] == SCHED_OTHER &&
               kernel(sched_getscheduler, monitor->tid) == SCHED_OTHER;
    case SYS_sched_setparam:
        return copy_in(&priority, call->arg[1]) && !priority;
    case SYS_sched_setaffinity:
        if (!machine_copy(requested, (void *)call->arg[2],
                          MIN((unsigned)call->arg[1], sizeof requested)) ||
            kernel(sched_getaffinity, monitor->tid, sizeof current, current) < 0)
            return false;
        for (size_t i = 0; i < ARRAY_LENGTH(requested); i++)
            if (requested[i] != current[i])
                return false;
        return true;
    default:
        return false;
    }
}

/* Other processes set main's priority and affinity by the process id, which is the leader's. */
long sys_get_scheduling(struct call *call) {
    int index = call_get_thread_id_index(call);
    if (index < 0 || (int)call->arg[index] || call->self->id != process_id)
        return call_kernel_with_real_ids(call);
    main_thread_check_scheduling();
    return call_kernel_with(call, index, process_id);
}

long sys_set_scheduling(struct call *call) {
    int index = call_get_thread_id_index(call);
    struct thread *target =
        index < 0 ? nullptr : thread_find_by_id((int)call->arg[index] ?: call->self->id);
    if (!target)
        return call_kernel(call);
    int id = target->id;
    if (id == process_id)
        main_thread_check_scheduling();
    bool by_affinity = call->number == SYS_sched_setaffinity;
    const char *reason = by_affinity ? "CPU affinity" : "scheduling priority";
    if (load_seq_cst(&target->sched.binding) != BOUND_HERITABLE && changes_nothing(call))
        return call_kernel_with(call, index, monitor->tid);
    if (target == call->self) {
        /* Under a real-time policy, order among threads matters, and ours is not the kernel's. */
        bool repeatable =
            by_affinity || call->number == SYS_setpriority || call->number == SYS_ioprio_set;
        call->arg[index] = 0;
        return change_own_thread(call, repeatable ? REPEATABLE : 0, reason);
    }
    long tid = binding_assign_carrier(id);
    long result = tid < 0 ? tid : call_kernel_with(call, index, tid);
    if (result)
        return result;
    bind_thread(id, BOUND_HERITABLE, reason);
    /* If it waits for a lock, it may now have a priority to donate, so it starts that wait again.
     */
    bool sets_policy = call->number == SYS_sched_setscheduler || call->number == SYS_sched_setattr;
    if (sets_policy && load_relaxed(&target->futex.waiter.key))
        thread_interrupt(target, WORK_SIGNAL);
    return 0;
}
