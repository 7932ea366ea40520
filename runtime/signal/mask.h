/* mask.h: what a thread's signal mask says. */
#pragma once

#include "runtime/sched/carrier.h"

/* Those that the thread would take now, in a handler or in sigtimedwait. */
static inline signal_set signals_get_accepted(const struct thread *thread) {
    signal_set unblocked = ~load_seq_cst(&thread->signal.blocked);
    return unblocked | load_seq_cst(&thread->signal.awaited);
}

static inline bool signal_is_accepted_by(const struct thread *thread, int number) {
    return signals_get_accepted(thread) & SIGNAL_BIT(number);
}

static inline bool signal_is_blocked_by(const struct thread *thread, int number) {
    return load_seq_cst(&thread->signal.blocked) & SIGNAL_BIT(number);
}

/* Only glibc can block its cancellation signal, and it does so as a thread exits. */
static inline bool signal_mask_shows_exit(const struct thread *self) {
    return self->signal.blocked & SIGNAL_BIT(SIGNAL_CANCEL);
}
