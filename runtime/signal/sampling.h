/*
 * sampling.h: gives the signals of CPU timers to the thread that is using the CPU.
 *
 * Linux sends such a signal to the kernel thread that was running at the expiry, if that does not
 * block it. So once one has reached the monitor, its number becomes *sampled*: carriers unblock
 * it, and catch it for their mounted thread, with the interrupted instruction in the frame. A
 * second without a sample ends that. kernel_call keeps it from a thread that blocks it.
 *
 * A sample that finds no thread, as on the monitor, goes to one that is running, or else to the
 * last one that was sampled. Both choices are in proportion to CPU time too.
 *
 * Ownership
 *   Only the monitor changes sampled_signals. Each carrier has its own copy in signal.sampled, and
 *   may lag behind.
 */
#pragma once

#include "runtime/asm/signal_context.h"
#include "runtime/signal/action.h"

static inline bool is_cpu_clock(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

/* A timer on a CPU clock sends this signal. */
void sampling_add_timer_signal(int number);
/* Those, and the ones that only CPU time generates. */
signal_set sampling_get_cpu_signals(void);
bool is_cpu_sample(const siginfo_t *info);

/* For a sample that no carrier has attributed. Returns a thread's id, or 0. */
int sampling_pick_thread(int number);

/* The trap handler's part, for any signal that is meant for the process. */
void sampling_record_arrival(struct carrier *self, const siginfo_t *info, struct context *context);

/* Brings the calling carrier's mask up to date. */
void sampling_update_carrier(const struct thread *self);

/* These run on the monitor. `routable` has the signals that some thread may accept. */
void sampling_start(int number);
void sampling_run_maintenance(signal_set routable);
