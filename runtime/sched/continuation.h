/*
 * continuation.h: a computation on its own stack, which can suspend and resume later, on any kernel
 * thread. It knows nothing of who runs it.
 */
#pragma once

#include "runtime/asm/machine.h"

struct continuation {
    struct switch_frame *stack_pointer; /* meaningful only while it is suspended */
    void *thread_pointer;               /* its TLS, or nullptr if it has none */
    struct continuation *runner;        /* the target of its yields */
};
CHECK_OFFSET(struct continuation, stack_pointer, CONTINUATION_STACK_POINTER);
CHECK_OFFSET(struct continuation, thread_pointer, CONTINUATION_THREAD_POINTER);

/* It starts with its creator's floating-point modes. `entry` must never return. */
void continuation_create(struct continuation *fresh, void *stack_top, void *thread_pointer,
                         void (*entry)(void *), void *argument);

/* Suspends the caller in `runner` until something yields to it. */
static inline void continuation_run(struct continuation *target, struct continuation *runner) {
    target->runner = runner;
    machine_switch(runner, target);
}

static inline void continuation_yield(struct continuation *self) {
    machine_switch(self, self->runner);
}

/* As if `self` yielded and its runner ran `next`, for the price of one switch. */
static inline void continuation_transfer(struct continuation *self, struct continuation *next) {
    next->runner = self->runner;
    machine_switch(self, next);
}

/* Starts loading what it will touch first. Harmless even if it is running, or has ended. */
static inline void continuation_prefetch(const struct continuation *target) {
    enum { STACK_LINES = 14, CANCELLATION_STATE = 0x300 /* where glibc has it, more or less */ };
    const char *stack = (const char *)target->stack_pointer;
    const char *control_block = target->thread_pointer;
    machine_prefetch(control_block);
    machine_prefetch(control_block + CANCELLATION_STATE);
#pragma GCC unroll 16
    for (int line = 0; line < STACK_LINES; line++)
        machine_prefetch(stack + line * CACHE_LINE);
}
