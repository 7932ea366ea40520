/*
 * routing.h: a thread's signal mask, and the monitor's wait for the process's signals.
 *
 * Carriers block the signals that are sent to the process. The monitor waits for those that are
 * routable, and moves them to the process's queue. forwarding.h and sampling.h have the two
 * exceptions.
 */
#pragma once

#include "runtime/signal/process_queue.h"

/* The only ways for a thread to change its mask and what it waits for. */
void signal_set_blocked(struct thread *self, signal_set blocked);
void signal_set_awaited(struct thread *self, signal_set awaited);

/* For a call with a mask of its own. The old mask returns after any handler that it unblocks. */
void signal_block_for_call(struct thread *self, signal_set blocked);
void signal_end_call_mask(struct thread *self);

/* The mask outside such a call. */
static inline signal_set signal_get_persistent_mask(const struct thread *self) {
    return self->signal.restore_blocked ? self->signal.blocked_before : self->signal.blocked;
}

/* The pending signals for which the thread has been chosen. It may block some of them. */
static inline signal_set signals_get_pending_for(const struct thread *self) {
    return load_seq_cst(&self->signal.pending) |
           (load_seq_cst(&self->signal.assigned) & load_seq_cst(&process_signals.pending));
}

/* Takes the first signal in `among`. As in Linux, the thread's own precede the process's. */
[[nodiscard]] bool signal_take(struct thread *self, signal_set among, siginfo_t *info);

/* For a new thread, and for one that is no longer alive. */
void signal_inherit_state(struct thread *child, const struct thread *parent);
void signal_release_state(struct thread *thread);
static inline bool signal_state_needs_release(const struct thread *thread) {
    return load_seq_cst(&thread->signal.pending) | load_seq_cst(&thread->signal.assigned);
}

/* Returns once every routable signal sent so far has been routed. It waits for the monitor. */
void signals_wait_until_routed(void);
/*
 * The same for those in `among`, but it waits only if there is such a signal, and otherwise costs
 * one system call. It can miss one that the monitor is dequeuing at that instant.
 */
void signals_collect(signal_set among);
/* With no such gap, for signals sent since the monitor's CPU clock was `start_time`. */
nanos get_monitor_cpu_time(void);
void signals_collect_since(signal_set among, nanos start_time);
/* The second half of signals_collect, with no system call: for those that have left the kernel. */
void signals_collect_dequeued(signal_set among);

/* Drops every pending instance, wherever it is. */
void signal_discard(int number);
/* Sending a stop signal discards a pending SIGCONT, and the other way round. */
void signal_cancel_opposites(int number);

/* Before an exec or a fallback: gives the process's pending signals in `among` to the kernel. */
void signals_flush_requeued(signal_set among);

/* Around an exec, which would discard what the monitor dequeues: new signals stay in the kernel. */
void signals_suspend_routing(void);
void signals_resume_routing(void);

/* A signalfd now reads these. */
void signals_read_by_descriptor(signal_set signals);

/* The monitor's side. Routes all that is pending or comes within `timeout`; true if notified. */
bool signals_route(nanos timeout);
