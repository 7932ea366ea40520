/* thread_clock.h: the ids of threads' CPU clocks. */
#pragma once

#include "runtime/sched/thread.h"

/* The id in a thread's CPU clock: 0 for the caller's own, or -1 for any other clock. */
static inline int clock_get_thread_id(clockid_t clock) {
    constexpr int PER_THREAD = 4;
    constexpr int BY_DESCRIPTOR = 3;
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        return 0;
    return clock < 0 && clock & PER_THREAD && (clock & 3) != BY_DESCRIPTOR ? ~(clock >> 3) : -1;
}

/* That clock, but of a kernel task. */
clockid_t clock_translate_to_task(clockid_t clock, int tid);

/* The clock that a kernel timer must run on. A thread whose CPU clock it is gets bound. */
clockid_t clock_bind_for_timer(struct thread *self, clockid_t clock);
