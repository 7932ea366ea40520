/*
 * process_queue.h: the signals that are pending for the process.
 *
 * As in Linux, such a signal waits in one shared queue. A thread that accepts it is woken, with the
 * number in its `assigned` set, and dequeues it at delivery. A thread that blocks it first passes
 * it on, and one that unblocks it assigns it to itself. None of that involves the monitor.
 *
 * The queue has two parts: ours, and behind it the kernel's. For each number, one party moves
 * signals from the second to the first, so their order is kept:
 *   routable      the monitor, which waits for them in the kernel
 *   not routable  a thread that accepts the number, under the lock
 * The monitor stops routing a number when no thread accepts it, when our part is full, or when a
 * timer overruns. Further signals then stay in the kernel, where RLIMIT_SIGPENDING, signalfd and
 * exec apply to them. The thread that empties the kernel's part makes the number routable again.
 * A timer's overruns may be anywhere in that part. So while a timer's signal is the next in ours,
 * each thread that takes one empties the kernel's, and the number does not become routable.
 *
 * Invariant
 *   If a number is not routable, then our part has an instance of it, or no thread accepts it.
 *
 * Ordering
 *   The lock is taken before a thread's. A waker adds to `assigned` and then reads the mask. The
 *   thread writes its mask and then reads `assigned`. target.h has the search for a thread.
 */
#pragma once

#include "runtime/signal/target.h"
#include "runtime/signal/thread_queue.h"

#define NEVER_ROUTED (UNBLOCKABLE | SIGNAL_BIT(SIGNAL_KICK))

/* These two sets are written under the lock, and may be read without it. */
extern struct process_signals {
    signal_set pending; /* in our part */
    signal_set routable;
    struct lock lock;
    struct list queue;
    bool has_low_limit; /* at activation; see pending_limit.h */
} process_signals;

/* Sorts what was pending before main became virtual into main's queue and the process's. */
void signal_routing_start(struct thread *main);

/*
 * Queues a signal that the program sends to itself, and wakes a thread. Returns 0, -EAGAIN, or
 * SEND_THROUGH_KERNEL if it would overtake signals in the kernel's part, or be lost in an exec.
 */
constexpr long SEND_THROUGH_KERNEL = 1;
[[nodiscard]] long signal_send_to_process(const siginfo_t *info, int preferred_id);

/* The same for a signal that the monitor has dequeued from the kernel. */
void signal_route_from_kernel(const siginfo_t *info);
/* The same for all that carriers have caught (arrival.h). */
void signals_route_arrivals(void);

/* After `self` has changed its mask or `awaited`. */
void signals_reassign(struct thread *self);
static inline bool signals_need_reassignment(const struct thread *self, signal_set accepted) {
    signal_set unwatched = ~load_seq_cst(&process_signals.routable) & ~NEVER_ROUTED;
    return accepted & (load_seq_cst(&exclusive_signals) | load_seq_cst(&process_signals.pending) |
                       unwatched) ||
           load_seq_cst(&self->signal.assigned);
}

/* Passes the `signals` that are assigned to `thread` on to others. */
void signals_release_assigned(struct thread *thread, signal_set signals);

/* Takes the first signal in `among`. */
[[nodiscard]] bool signal_take_from_process(struct thread *self, signal_set among, siginfo_t *info);

/* Drops every instance of `number` from both parts. */
void signal_discard_from_process(int number);

/* On the monitor: moves our part of `signals` to the kernel. Stops routing what has no target. */
void signals_return_to_kernel(signal_set signals);

/* Records the signals that a thread in exec accepts. Only the kernel's part survives an exec. */
void signals_set_accepted_in_exec(signal_set signals);
