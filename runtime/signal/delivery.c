#include "runtime/signal/delivery.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/signal/arrival.h"
#include "runtime/signal/forwarding.h"
#include "runtime/signal/sampling.h"

constexpr size_t SMALLEST_SIGNAL_STACK = 2048;

static bool stack_contains(const stack_t *stack, uintptr_t stack_pointer) {
    return stack_pointer > (uintptr_t)stack->ss_sp &&
           stack_pointer - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

static bool is_on_signal_stack(const struct thread *self, uintptr_t stack_pointer) {
    return !(self->signal.stack.ss_flags & STACK_AUTODISARM) &&
           stack_contains(&self->signal.stack, stack_pointer);
}

stack_t signal_stack_get(const struct thread *self, uintptr_t stack_pointer) {
    stack_t stack = self->signal.stack;
    stack.ss_flags &= STACK_AUTODISARM;
    stack.ss_flags |= !stack.ss_size                            ? SS_DISABLE
                      : is_on_signal_stack(self, stack_pointer) ? SS_ONSTACK
                                                                : 0;
    return stack;
}

/* exec clears a stack but not its flags. Only a request that changes nothing reveals those. */
void signal_stack_adopt(struct thread *main) {
    stack_t *stack = &main->signal.stack;
    kernel(sigaltstack, nullptr, stack);
    stack_t cleared = {.ss_flags = stack->ss_flags & ~SS_DISABLE};
    if (!stack->ss_size && !kernel(sigaltstack, &cleared, nullptr))
        *stack = cleared;
}

static bool are_stacks_equal(const stack_t *first, const stack_t *second) {
    return first->ss_sp == second->ss_sp && first->ss_size == second->ss_size &&
           first->ss_flags == second->ss_flags;
}

long signal_stack_set(struct thread *self, stack_t stack, uintptr_t stack_pointer) {
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (is_on_signal_stack(self, stack_pointer))
        return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < SMALLEST_SIGNAL_STACK)
        return are_stacks_equal(&stack, &self->signal.stack) ? 0 : -ENOMEM;
    self->signal.stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack.ss_flags} : stack;
    return 0;
}

/* False if the frame does not fit. */
static bool push_frame(struct thread *self, struct context *context, const siginfo_t *info,
                       const struct signal_action *action) {
    stack_t *alternate = &self->signal.stack;
    uintptr_t top = context_get_stack_pointer(context) - RED_ZONE;
    bool on_alternate = is_on_signal_stack(self, context_get_stack_pointer(context));
    if (action->flags & SA_ONSTACK && alternate->ss_size && !is_on_signal_stack(self, top)) {
        top = (uintptr_t)alternate->ss_sp + alternate->ss_size;
        on_alternate = true;
    }
    struct signal_frame_contents contents = {action->handler, action->restorer, info, *alternate,
                                             signal_get_persistent_mask(self)};
    if ((on_alternate && !stack_contains(alternate, context_locate_frame(context, top))) ||
        !context_enter_handler(context, top, &contents))
        return false;

    if (alternate->ss_flags & STACK_AUTODISARM)
        *alternate = (stack_t){.ss_flags = SS_DISABLE};
    self->signal.restore_blocked = false;
    return true;
}

static bool enter_handler(struct thread *self, struct context *context, const siginfo_t *info,
                          const struct signal_action *action) {
    /* x86-64 has no default restorer. */
    if (!(action->flags & SA_RESTORER) || !push_frame(self, context, info, action))
        return false;
    signal_set own_bit = action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(info->si_signo);
    signal_set_blocked(self, self->signal.blocked | action->mask | own_bit);
    return true;
}

static const siginfo_t bad_frame = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};

void signal_deliver_fault(struct thread *self, struct context *context, const siginfo_t *info) {
    for (;; info = &bad_frame) {
        struct signal_action action = signal_action_use(info->si_signo);
        if (!action_is_handler(&action) || self->signal.blocked & SIGNAL_BIT(info->si_signo))
            break;
        if (enter_handler(self, context, info, &action))
            return;
        if (info->si_signo == SIGSEGV)
            break;
    }
    signal_die_on_return(info);
}

COLD bool signal_handler_is_due(struct thread *self) {
    fetch_and(&self->sched.pending_work, ~WORK_SIGNAL);
    if (signals_get_arrived())
        signals_route_arrivals();
    if (load_seq_cst(&self->signal.assigned) & self->signal.blocked)
        signals_release_assigned(self, self->signal.blocked);
    sampling_update_carrier(self);
    signal_follow_mask(self);
    forwarding_renew_if_requested();
    for (signal_set due; (due = signals_get_pending_for(self) & ~self->signal.blocked);) {
        siginfo_t info;
        if (due & -due & signals_get_handled() || signal_would_dump_core(signal_get_lowest(due)))
            return true;
        if (signal_take(self, due & -due, &info))
            signal_act_without_handler(&info);
        signal_follow_mask(self);
    }
    return false;
}

/* The context stands after the `syscall`, with the call's number still in the result register. */
static void complete_interrupted_call(struct context *context, long outcome,
                                      const struct signal_action *action) {
    if (action && handler_ends_call(action, outcome))
        context_set_call_result(context, -EINTR);
    else
        context_rewind_call(context);
}

signal_set signal_deliver_pending(struct thread *self, struct context *context, long outcome) {
    siginfo_t info;
    while (signal_handler_is_due(self) && signal_take(self, ~self->signal.blocked, &info)) {
        if (signal_would_dump_core(info.si_signo)) {
            if (outcome)
                complete_interrupted_call(context, outcome, nullptr);
            signal_die_on_return(&info);
            return SIGNAL_BIT(info.si_signo);
        }
        struct signal_action action = signal_action_use(info.si_signo);
        if (!action_is_handler(&action)) {
            signal_act_without_handler(&info);
            continue;
        }
        if (outcome)
            complete_interrupted_call(context, outcome, &action);
        outcome = 0;
        if (!enter_handler(self, context, &info, &action))
            signal_deliver_fault(self, context, &bad_frame);
    }
    if (outcome)
        complete_interrupted_call(context, outcome, nullptr);
    if (!self->signal.restore_blocked)
        return 0;
    signal_end_call_mask(self);
    return signal_deliver_pending(self, context, 0);
}

/* The frame is not on the program's stack, so no handler of the program's may run above it. */
void signal_force_runtime_entry(struct thread *self, struct context *context) {
    char *top = thread_get_large_stack(self);
    stack_t stack = {.ss_sp = self->sched.large_stack, .ss_size = LARGE_STACK_SIZE};
    struct signal_frame_contents contents = {(uintptr_t)trampoline_enter_runtime,
                                             (uintptr_t)trampoline_restorer, &(siginfo_t){},
                                             self->signal.stack, self->signal.blocked};
    /* Otherwise its next call must do, which is near if it is on that stack already. */
    if (top && !stack_contains(&stack, context_get_stack_pointer(context)) &&
        context_enter_handler(context, (uintptr_t)top, &contents))
        signal_set_blocked(self, ~0UL);
}

void signal_return(struct thread *self, struct context *context) {
    struct signal_frame_contents saved;
    if (!context_restore_frame(context, &saved)) {
        signal_deliver_fault(self, context, &bad_frame);
        return;
    }
    signal_stack_set(self, saved.stack, context_get_stack_pointer(context));
    signal_set_blocked(self, saved.blocked);
}

long signal_resume_call(const struct thread *self, struct context *context) {
    if (is_restart(self->signal.outcome))
        return self->signal.outcome;
    context_set_call_result(context, self->signal.outcome);
    return 0;
}

void signal_save_context_template(struct carrier *self, const struct context *context) {
    size_t size = self->signal.context_template ? 0 : context_get_template_size(context);
    struct context_template *template = size ? memory_alloc_permanent(size) : nullptr;
    if (template) {
        context_make_template(template, context);
        self->signal.context_template = template;
    }
}

[[noreturn]] static void deliver_without_trap(void *context) {
    struct thread *self = thread_self();
    signal_deliver_pending(self, context, signal_resume_call(self, context));
    context_load(context, &self->registers);
    syscall_exit(&self->registers);
}

void signal_deliver_after_call(struct call *call, long result) {
    struct thread *self = call->self;
    /* A call whose own mask has unblocked the signal has begun. A restart would block. */
    if (result == RESTART_ALWAYS && self->signal.restore_blocked)
        result = RESTART_UNLESS_HANDLED;
    self->signal.outcome = is_restart(result) && call->done ? call->done : result;
    struct carrier *carrier = carrier_self();
    /* A core dump needs the program's registers in the kernel, and other work needs the trap. */
    bool needs_trap =
        !carrier->signal.context_template || load_relaxed(&self->sched.pending_work) ||
        signals_get_pending_for(self) & ~self->signal.blocked & ~signals_get_handled();
    struct context *context =
        needs_trap ? nullptr : context_capture(carrier->signal.context_template, call->registers);
    if (context) { /* the thread's runtime stack has no room for a frame */
        stack_t stack = carrier->sched.signal_stack;
        machine_run_on_stack((char *)stack.ss_sp + stack.ss_size, deliver_without_trap, context);
    }
    self->signal.reentering = true;
    struct registers registers = *call->registers;
    registers.instruction_pointer = (uintptr_t)trampoline_trap;
    machine_jump_with(&registers);
}
