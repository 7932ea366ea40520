/*
 * call_predictor.h: predicts whether a system call will block its carrier.
 *
 * A prediction is for a call on one file. The call's number has a default for the files not yet
 * seen, which calls on known files leave as it is. So quick calls on one file neither hide the slow
 * ones on another, nor pay for them. Anyone may call these; a lost update only costs time.
 */
#pragma once

#include "runtime/asm/layout.h"
#include "runtime/base/atomic.h"
#include "runtime/base/common.h"

constexpr int SYSCALL_COUNT = SYSCALL_NUMBER_LIMIT;
constexpr long NO_FILE_ARGUMENT = -1;

extern bool call_was_ever_slow[SYSCALL_COUNT];

static inline unsigned get_call_index(long number) { return (unsigned long)number % SYSCALL_COUNT; }

bool predictor_look_up(long number, long first_argument);

static inline bool predictor_expects_slow(long number, long first_argument) {
    return unlikely(load_relaxed(&call_was_ever_slow[get_call_index(number)])) &&
           predictor_look_up(number, first_argument);
}

/* For a call that took long, but may only have waited for a CPU. Two quick ones undo this. */
void predictor_suspect(long number, long first_argument);

/* For a call that was expected to be slow, and so was measured. */
void predictor_record(long number, long first_argument, bool was_slow);
