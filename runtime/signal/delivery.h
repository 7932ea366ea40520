/*
 * delivery.h: runs the program's handlers.
 *
 * A delivery starts from a whole context. The kernel captures it for the trap handler: after a
 * fault, after a kick, or after a call has been re-executed through the trap. For a call from a
 * patched site we capture it ourselves, in the layout of an earlier one, which saves that trap. We
 * copy the context to where the program expects its frame, and turn ours into the handler's entry.
 * The copy is a valid kernel frame, so it also works after a fork or a fallback.
 */
#pragma once

#include "runtime/asm/signal_context.h"
#include "runtime/sched/call.h"
#include "runtime/signal/routing.h"

constexpr int STACK_AUTODISARM = (int)(1U << 31);

/* What sigaltstack reports and does, for a thread with this `stack_pointer`. */
stack_t signal_stack_get(const struct thread *self, uintptr_t stack_pointer);
long signal_stack_set(struct thread *self, stack_t stack, uintptr_t stack_pointer);

/* At activation: copies the calling kernel thread's alternate stack to `main`. */
void signal_stack_adopt(struct thread *main);

/* Serves the pending signals that need no context. True if one that does is left. */
bool signal_handler_is_due(struct thread *self);

/*
 * Enters the handlers of all that are due. `outcome` is a RESTART code if a call was interrupted.
 * Returns the signal that is to dump core, if any, which `context` must leave unblocked.
 */
signal_set signal_deliver_pending(struct thread *self, struct context *context, long outcome);

/* Ends the call, and delivers the signals in the context just after it. */
[[noreturn]] void signal_deliver_after_call(struct call *call, long result);

/* Enters the handler for a fault, or terminates the process. */
void signal_deliver_fault(struct thread *self, struct context *context, const siginfo_t *info);

/* Sends the thread through the system call entry and back, to serve its pending work. */
void signal_force_runtime_entry(struct thread *self, struct context *context);

/* rt_sigreturn. */
void signal_return(struct thread *self, struct context *context);

/* Gives `context` the result of that call. Returns its RESTART code instead, if it has one. */
long signal_resume_call(const struct thread *self, struct context *context);

/* In the trap handler: lets the carrier's later deliveries do without it. */
void signal_save_context_template(struct carrier *self, const struct context *context);
