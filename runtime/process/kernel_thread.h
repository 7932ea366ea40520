/* kernel_thread.h: makes a dedicated carrier look to the kernel like its owner thread. */
#pragma once

#include "runtime/sched/thread.h"

/*
 * On the dedicated carrier of `self`, with every signal blocked: turns the trap off, and installs
 * the thread's signal stack, robust list, exit word and name.
 */
void kernel_thread_install(const struct thread *self);

/* Makes it a carrier again. */
void kernel_thread_uninstall(const struct thread *self);

/* False if an inherited seccomp filter refuses a call that has no substitute in this subsystem. */
[[nodiscard]] bool process_calls_are_allowed(void);
