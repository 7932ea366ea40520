/*
 * scheduler.h: mounts threads on carriers, and takes them off again.
 *
 * A thread that stops switches straight to the next in its slot's queue. Only if there is none, or
 * maintenance is due, does it go to its carrier's own stack. Either way a thread cannot publish
 * that it has left its stack, so whatever runs next finishes its transition.
 *
 * Invariant
 *   A carrier has at most one unfinished transition, its `previous`, and finishes it before it
 *   does anything else. thread.h has the states and their orderings.
 *
 * Everything here that takes `self` runs on that thread's stack, in a system call, with no lock
 * held, and may return on another carrier.
 */
#pragma once

#include "runtime/sched/slot.h"

/* For a carrier on its own stack, which then runs the thread and calls scheduler_finish_switch. */
void scheduler_mount(struct carrier *self, struct thread *thread, enum thread_state state);

/* Makes woken threads run. */
void scheduler_submit_batch(const struct batch *woken);
static inline void scheduler_submit(const struct batch *woken) {
    if (woken->first)
        scheduler_submit_batch(woken);
}

/* Makes a NEW thread run. The first thing that it does must be scheduler_finish_switch. */
void scheduler_launch(struct thread *thread);
void scheduler_finish_switch(void);

/* Waits for the permit or the deadline, and may return sooner. */
void thread_park(struct thread *self, nanos deadline);

void thread_yield(struct thread *self);

/* Before a send on a socket. If that answers a request, the thread may wait for its cohort. */
void thread_prepare_to_send(struct thread *self);

/* Yields if the thread has had its share. Dispatch calls it when calls_left runs out. */
void thread_check_slice(struct thread *self);

/* At each system call. False if thread_check_slice is due. */
static inline bool thread_enter_call(struct thread *self) { return --self->sched.calls_left >= 0; }

[[noreturn]] void thread_exit(struct thread *self);

/* Around a call that is likely to block the carrier: lets another have the slot meanwhile. */
void thread_pin(struct thread *self);
void thread_unpin(struct thread *self);

/* Unless the thread is bound, it stays there only until it next parks or yields. */
void thread_migrate_to_dedicated(struct thread *self);

/* Makes the carrier's next switch go through its own stack. */
static inline void carrier_end_round(struct carrier *carrier) {
    store_relaxed(&carrier->sched.switches_left, 0);
}

static inline bool thread_is_bound_in_place(const struct thread *self) {
    return unlikely(load_relaxed(&self->sched.binding)) &&
           self->sched.carrier == self->sched.dedicated_carrier;
}

/* Sets a pending work flag, and makes the thread check it soon, in whatever state it is. */
void thread_interrupt(struct thread *thread, enum pending_work reason);
