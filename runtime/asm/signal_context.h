/* signal_context.h: the interrupted state that the kernel gives a signal handler, and its frame. */
#pragma once

#include "runtime/asm/machine.h"

#include <linux/audit.h>
#include <signal.h>
#include <ucontext.h>

/* ucontext_t, as long as the kernel makes it. */
struct context {
    unsigned long flags;
    void *link;
    stack_t stack;
    mcontext_t machine;
    uint64_t blocked;
};

static inline uintptr_t context_get_instruction_pointer(const struct context *context) {
    return context->machine.gregs[REG_RIP];
}
static inline uintptr_t context_get_stack_pointer(const struct context *context) {
    return context->machine.gregs[REG_RSP];
}
static inline void context_resume_at(struct context *context, const void *address) {
    context->machine.gregs[REG_RIP] = (greg_t)address;
}

/* A system call's number before it has run, and its result afterwards. */
static inline long context_get_call_value(const struct context *context) {
    return context->machine.gregs[REG_RAX];
}
static inline void context_set_call_result(struct context *context, long result) {
    context->machine.gregs[REG_RAX] = result;
}

/* For a context that stands after a `syscall` instruction. */
static inline void context_rewind_call(struct context *context) {
    context->machine.gregs[REG_RIP] -= SYSCALL_LENGTH;
}
static inline bool context_follows_call(const struct context *context) {
    return context->machine.gregs[REG_RCX] == context->machine.gregs[REG_RIP];
}

/* For a context at the system call entry: sends it back to its site's `syscall` instruction. */
static inline void context_return_to_site(struct context *context) {
    context->machine.gregs[REG_RIP] = context->machine.gregs[REG_RCX] - SYSCALL_LENGTH;
}

constexpr greg_t FLAGS_CLEARED_FOR_RUNTIME = 0x40500; /* alignment check, direction and trap */

/* Sends a trapped call to the system call entry, which saves the rest in `registers`. */
static inline void context_enter_runtime(struct context *context, struct registers *registers) {
    registers->flags = (uint32_t)context->machine.gregs[REG_EFL];
    registers->in_runtime = true;
    context->machine.gregs[REG_EFL] &= ~FLAGS_CLEARED_FOR_RUNTIME;
    context->machine.gregs[REG_R11] = (greg_t)registers;
    context_resume_at(context, syscall_entry_committed);
}

/* For a context between syscall_exit_begin and syscall_exit_end. */
static inline void context_restart_exit(struct context *context, struct registers *registers,
                                        void *carrier) {
    context->machine.gregs[REG_EFL] &= ~FLAGS_CLEARED_FOR_RUNTIME;
    context->machine.gregs[REG_RBX] = context->machine.gregs[REG_RSP] = (greg_t)registers;
    context->machine.gregs[REG_R15] = (greg_t)carrier;
    context_resume_at(context, syscall_exit_begin);
}

/* Makes it stand after the `syscall` instruction of the call that `registers` describe. */
static inline void context_resume_after_call(struct context *context,
                                             const struct registers *registers) {
    context->machine.gregs[REG_RIP] = context->machine.gregs[REG_RCX] =
        (greg_t)registers->instruction_pointer;
}

/* For SIGSYS: false for a 32-bit call. */
static inline bool is_native_call(const siginfo_t *info) {
    return info->si_arch == AUDIT_ARCH_X86_64;
}

/* What a handler's frame holds beside the registers. */
struct signal_frame_contents {
    uintptr_t handler, restorer;
    const siginfo_t *info;
    stack_t stack;
    uint64_t blocked;
};

/* The lowest address of a frame that ends at `top`. */
uintptr_t context_locate_frame(const struct context *context, uintptr_t top);

/* Writes that frame, and makes the context enter its handler. False if the memory is bad. */
[[nodiscard]] bool context_enter_handler(struct context *context, uintptr_t top,
                                         const struct signal_frame_contents *contents);

/* For rt_sigreturn: loads the frame at the stack pointer. False if the memory is bad. */
[[nodiscard]] bool context_restore_frame(struct context *context,
                                         struct signal_frame_contents *contents);

/*
 * A copy of one of the kernel's contexts, which gives the layout for those that we capture without
 * a trap. Its memory is aligned to a cache line. The size is zero if `context` cannot serve.
 */
struct context_template;
size_t context_get_template_size(const struct context *context);
void context_make_template(struct context_template *template, const struct context *context);

/* The state just after the call of `registers`, kept in `template`. nullptr if it needs a trap. */
struct context *context_capture(struct context_template *template,
                                const struct registers *registers);
/* The reverse. It loads the vector registers at once. */
void context_load(const struct context *context, struct registers *registers);
