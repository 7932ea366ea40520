/*
 * dispatch.h: the C half of the system call entry. Every call of a virtual thread comes in here.
 *
 * On the way out it does what the kernel does on its way back to user mode: the thread's pending
 * work, then its signals, then a restart of the call if neither has ended it.
 */
#pragma once

#include "runtime/sched/call.h"

/* Called by syscall_entry.S. Each leaves its result in registers->result. */
void syscall_dispatch(struct registers *registers);
/* For a call that has its result. */
void syscall_dispatch_pending_work(struct registers *registers);
/* After a fallback. */
void syscall_dispatch_on_kernel_thread(struct registers *registers);

/* A new thread's first function: returns to the program, as the child of its clone. */
[[noreturn]] void syscall_start_thread(void *thread);
