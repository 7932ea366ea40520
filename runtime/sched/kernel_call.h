/*
 * kernel_call.h: makes a call of the program's for real, on the carrier, where it may block.
 *
 * Handing the slot on costs more than most calls do, so it is done only for a call that is
 * predicted to be slow. For the others the monitor compensates. It, and the timing of a few calls,
 * make a call suspect, which its next executions confirm or clear.
 */
#pragma once

#include "runtime/sched/call_predictor.h"
#include "runtime/sched/scheduler.h"

/* Signals of CPU timers, which carriers unblock. See signal/sampling.h. */
extern signal_set sampled_signals;

/* The result may be a RESTART code, if the thread has pending work. */
long kernel_call(struct thread *self, const long words[7]);

/* Whether it is expected to be slow on a file that is not yet known. */
static inline bool kernel_call_is_slow(long number) {
    return predictor_expects_slow(number, NO_FILE_ARGUMENT);
}
