/*
 * clocks.c: CPU time. For those clocks the vDSO makes the system call, where no site of
 * ours is. That would cost a trap, and after a fallback it would not reach the runtime at all.
 */
#include "preload/hooks/next.h"
#include "runtime/base/platform.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/thread_clock.h"
#include "runtime/signal/sampling.h"

static bool is_served_by_runtime(clockid_t clock) {
    return clock_get_thread_id(clock) >= 0 ? runtime_mode != MODE_INACTIVE
                                           : is_cpu_clock(clock) && runtime_mode == MODE_ACTIVE;
}

/* The rare path is a function of its own, so that the common one is a test and a jump. */
#define CLOCK_HOOK(name)                                                                \
    COLD static int serve_##name(clockid_t clock, struct timespec *time) {              \
        if (is_served_by_runtime(clock))                                                \
            return (int)call_through_runtime((long[7]){SYS_##name, clock, (long)time}); \
        int result = NEXT(name)(clock, time);                                           \
        if (!result && SYS_##name == SYS_clock_gettime)                                 \
            cpu_time_add_retained(clock_get_thread_id(clock), clock, time);             \
        return result;                                                                  \
    }                                                                                   \
    HOOK int name(clockid_t clock, struct timespec *time) {                             \
        bool is_rare = is_cpu_clock(clock) || !next_functions.name;                     \
        return is_rare ? serve_##name(clock, time) : next_functions.name(clock, time);  \
    }

CLOCK_HOOK(clock_gettime)
CLOCK_HOOK(clock_getres)

HOOK clock_t clock(void) {
    struct timespec time;
    if (runtime_mode != MODE_ACTIVE)
        return NEXT(clock)();
    return serve_clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) ? -1
                                                                : nanos_from(time) / MICROSECOND;
}

/* An inactive runtime sees no call, and nor does one that has fallen back with libc unpatched. */
HOOK int getrusage(__rusage_who_t whose, struct rusage *usage) {
    if (whose == RUSAGE_THREAD && libc_holds_real_ids())
        return (int)call_through_runtime((long[7]){SYS_getrusage, whose, (long)usage});
    if (whose != RUSAGE_THREAD || runtime_mode != MODE_INACTIVE)
        return NEXT(getrusage)(whose, usage);
    int result = NEXT(getrusage)(whose, usage);
    if (!result)
        cpu_usage_add_retained(usage);
    return result;
}
