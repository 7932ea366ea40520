/* sys_sleep.c: calls that only let time pass. */
#include "runtime/sched/idle.h"
#include "runtime/sched/syscalls.h"
#include "runtime/sched/thread_clock.h"

/* Returns 0, or a RESTART code. */
static long sleep_until(struct thread *self, struct deadline deadline) {
    enum wait_end end = thread_wait(self, deadline, PARK_SLEEP, 0);
    if (end == WAIT_TIMED_OUT)
        thread_yield(self); /* programs take the shortest of sleeps to let others run */
    while (end == WAIT_AGAIN)
        end = thread_wait(self, deadline, PARK_SLEEP, 0);
    return end == WAIT_TIMED_OUT || !deadline_left(deadline) ? 0 : RESTART_UNLESS_HANDLED;
}

/* The argument after the length is where the rest goes. */
static long sleep_for(struct call *call) {
    int length_index = get_argument_index(call->row->timeout);
    nanos length = call->arg[length_index] ? read_timespec(call->arg[length_index]) : -EFAULT;
    if (length < 0)
        return length;
    struct deadline deadline = call_get_deadline(call, length);
    long result = sleep_until(call->self, deadline);
    if (result && call->arg[length_index + 1]) {
        struct timespec left = timespec_from(deadline_left(deadline));
        if (!copy_out(call->arg[length_index + 1], &left))
            return -EFAULT;
    }
    return result;
}

long sys_nanosleep(struct call *call) { return sleep_for(call); }

long sys_clock_nanosleep(struct call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME &&
        clock != CLOCK_TAI)
        return call_kernel_with(call, 0, clock_bind_for_timer(call->self, clock));
    if (!(call->arg[1] & TIMER_ABSTIME))
        return sleep_for(call);
    nanos time = call->arg[2] ? read_timespec(call->arg[2]) : -EFAULT;
    return time < 0 ? time : sleep_until(call->self, (struct deadline){time, clock});
}

long sys_sched_yield(struct call *call) {
    /* With nobody queued here, what the caller waits for may be a kernel thread without a CPU. */
    if (!run_queue_length(&carrier_self()->sched.slot->queue))
        kernel(sched_yield);
    thread_yield(call->self);
    return 0;
}
