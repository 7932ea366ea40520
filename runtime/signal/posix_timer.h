/*
 * posix_timer.h: overrun counts for the timers of timer_create.
 *
 * Linux queues at most one signal for a timer, and counts later expirations as overruns until a
 * thread dequeues it. To the kernel, our own dequeue is that delivery. So while a timer's signal
 * is in a queue of ours, its record here absorbs the further signals that the kernel generates.
 *
 * Ownership
 *   One lock guards all records. It is taken last, under a queue's lock.
 */
#pragma once

#include <signal.h>

struct posix_timer;

/*
 * For a signal from the kernel that is about to be queued. False if it has become an overrun of
 * one that is queued already. Otherwise *timer is its timer, or nullptr if it has none.
 */
[[nodiscard]] bool posix_timer_begin_signal(const siginfo_t *info, struct posix_timer **timer);
/* For that signal's dequeue: sets info->si_overrun. False if the signal must be dropped. */
[[nodiscard]] bool posix_timer_end_signal(struct posix_timer *timer, siginfo_t *info);

/* After a successful timer_settime or timer_delete. */
void posix_timer_reset(int id, bool is_deleted);

/* The overrun count of the last signal that a thread took, or else `kernel_count`. */
int posix_timer_get_overrun(int id, int kernel_count);
