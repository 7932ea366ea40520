/*
 * trace_hooks.h: where the subsystems report to runtime/trace, which lies above them all.
 * Activation sets every hook.
 */
#pragma once

#include "runtime/asm/signal_context.h"

struct thread;

extern struct trace_hooks {
    /* On the monitor: an inspector asks for a snapshot. */
    void (*on_inspect)(const siginfo_t *request);
    /* These two run in our signal handler. */
    void (*on_trap)(uintptr_t resume_address, long number);
    void (*on_kick)(const struct context *interrupted);
    /* The thread's own call has bound it, and it is on its dedicated carrier. */
    void (*on_binding)(struct thread *self);
    /* The process is about to exit, or to die by `signal_number`. May run in our signal handler. */
    void (*on_exit)(int signal_number);
    /* Whether on_exit has anything to do. */
    bool (*is_recording)(void);
    /* On the monitor. `reason` is nullptr if the runtime only becomes inactive. */
    void (*on_fallback)(const char *reason);
} trace_hooks;
