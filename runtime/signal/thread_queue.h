/*
 * thread_queue.h: the signals that are pending for one thread.
 *
 * Ordering
 *   A sender adds to `pending` and then reads `blocked`. The thread writes `blocked` and then reads
 *   `pending`. All four are ordered, so one of them raises WORK_SIGNAL.
 *
 * Direct signals
 *   A thread-directed timer, and a signalfd, work on a kernel thread's own queue. A thread that
 *   meets one is bound, and for that signal its dedicated carrier's mask follows its own. They wait
 *   in that kernel queue, and the carrier takes the next only once the thread has taken the last.
 */
#pragma once

#include "runtime/signal/mask.h"
#include "runtime/signal/queue.h"

/* Queues a signal, and releases the thread's lock, which the caller took. Returns 0 or -EAGAIN. */
long signal_post(struct thread *locked, const siginfo_t *info, enum signal_origin origin);

/* The same for one that the program sends, which goes to the kernel if it is direct. */
long signal_send_to_thread(struct thread *locked, const siginfo_t *info);

/* Takes the thread's first pending signal in `among`, in the kernel's order. */
[[nodiscard]] bool signal_take_from_thread(struct thread *thread, signal_set among,
                                           siginfo_t *info);

/* Drops every pending instance from every thread. */
void signal_discard_from_threads(int number);

/* Moves the thread's pending signals in `among` to the queue of its kernel thread. */
void signals_move_to_kernel_queue(struct thread *self, signal_set among);

/* The real mask for the calling carrier, on which `self` is mounted. */
signal_set signal_get_carrier_mask(const struct thread *self);
/* Installs that mask, unless the trap handler or signal_take_from_carrier is going to. */
void signal_update_carrier_mask(const struct thread *self);
/* Brings the kernel up to date with a thread that has direct signals. */
void signal_follow_mask(struct thread *self);

/* Serves WORK_CARRIER_SIGNAL. */
void signal_take_from_carrier(struct thread *self);
