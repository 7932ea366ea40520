/*
 * wait.h: the one way to wait, for futexes, descriptors, timers and signals alike.
 *
 *     publish a waiter;
 *     while (!condition && (end = thread_wait(self, &limit)) == WAIT_AGAIN) {}
 *     withdraw the waiter;
 *
 * A waker makes the condition true and then calls thread_unpark.
 */
#pragma once

#include "runtime/sched/scheduler.h"

enum wait_end : uint8_t { WAIT_AGAIN, WAIT_TIMED_OUT, WAIT_INTERRUPTED };

struct deadline {
    nanos time;
    clockid_t clock;
};

#define NO_DEADLINE ((struct deadline){NEVER, CLOCK_MONOTONIC})

static inline nanos deadline_left(struct deadline deadline) {
    return deadline.time == NEVER ? NEVER : MAX(deadline.time - clock_read(deadline.clock), 0);
}

/* Parks at most once. */
static inline enum wait_end thread_wait(struct thread *self, struct deadline deadline,
                                        enum park_cause cause, uintptr_t object) {
    nanos until = deadline.time;
    if (unlikely(load_seq_cst(&self->sched.pending_work) & ~WORK_DEFERRABLE))
        return WAIT_INTERRUPTED;
    if (until != NEVER) {
        nanos left = deadline_left(deadline);
        if (!left)
            return WAIT_TIMED_OUT;
        if (deadline.clock != CLOCK_MONOTONIC)
            until = deadline_after(left); /* the poller wakes us if that clock jumps */
    }
    self->sched.park_cause = cause;
    self->sched.park_object = object;
    thread_park(self, until);
    return WAIT_AGAIN;
}
