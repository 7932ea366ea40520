#include "runtime/signal/trap.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/scheduler.h"
#include "runtime/signal/delivery.h"
#include "runtime/signal/forwarding.h"
#include "runtime/signal/sampling.h"

constexpr int BY_SECCOMP = 1;
constexpr int BY_USER_DISPATCH = 2; /* si_code of SIGSYS */
constexpr int BY_PERF_COUNTER = 6;  /* si_code of SIGTRAP */

static bool is_between(const struct context *context, const void *start, const void *end) {
    return range_contains((struct range){(uintptr_t)start, (uintptr_t)end},
                          context_get_instruction_pointer(context));
}

static bool is_in_stub(const struct context *context) {
    for (unsigned i = load_acquire(&platform.stub_page_count); i--;)
        if (is_between(context, (char *)platform.stub_pages[i],
                       (char *)platform.stub_pages[i] + PAGE))
            return true;
    return is_between(context, stubs, stubs + STUB_COUNT);
}

static bool recover_from_bad_address(struct context *context) {
    if (is_between(context, machine_copy, machine_copy_failed))
        context_resume_at(context, machine_copy_failed);
    else if (is_between(context, machine_load_word, machine_load_word_failed))
        context_resume_at(context, machine_load_word_failed);
    else if (is_between(context, syscall_entry_from_inline_site, syscall_entry_from_site))
        context_resume_at(context, syscall_entry_pass_through); /* FS points to no TLS */
    else
        return false;
    return true;
}

/*
 * For a program that single-steps itself. Its calls take the trap, which keeps the flags, and it
 * gets no signal for a step in our code. True if the signal is to be dropped.
 */
static bool skip_own_step(const struct carrier *carrier, siginfo_t *info, struct context *context) {
    uintptr_t address = context_get_instruction_pointer(context);
    if (address == (uintptr_t)syscall_exit_end) {
        context_resume_after_call(context, &carrier->current->registers);
        return true;
    }
    if (address == (uintptr_t)syscall_entry_from_site ||
        address == (uintptr_t)syscall_entry_from_inline_site) {
        context_return_to_site(context);
        info->si_addr = (void *)context_get_instruction_pointer(context);
    }
    return !carrier_runs_program(carrier) || is_in_stub(context);
}

/* A perf counter's SIGTRAP is for the thread that it counts, but is no fault: it can be blocked. */
static bool is_from_perf_counter(const siginfo_t *info) {
    return info->si_signo == SIGTRAP && info->si_code == BY_PERF_COUNTER;
}

/* The last steps before the program runs again. */
static void serve_pending_work(struct thread *self, struct context *context, long outcome) {
    if (fetch_and(&self->sched.pending_work, ~WORK_CARRIER_SIGNAL) & WORK_CARRIER_SIGNAL)
        signal_take_from_carrier(self);
    signal_set fatal_signal = signal_deliver_pending(self, context, outcome);
    if (fatal_signal) {
        context->blocked = signal_get_carrier_mask(self) & ~fatal_signal;
        return;
    }
    if (load_seq_cst(&self->sched.pending_work) & WORK_FALLBACK)
        fallback_defer_if_in_libc(self, context_get_instruction_pointer(context));
    if (load_seq_cst(&self->sched.pending_work) & (WORK_MIGRATE | WORK_FALLBACK))
        signal_force_runtime_entry(self, context);
    context->blocked = signal_get_carrier_mask(self);
}

static void serve_trapped_call(struct carrier *carrier, const siginfo_t *info,
                               struct context *context) {
    struct thread *self = carrier->current;
    bool is_native = is_native_call(info);
    if (!self->signal.reentering && is_native &&
        context_get_call_value(context) != SYS_rt_sigreturn) {
        trace_hooks.on_trap(context_get_instruction_pointer(context),
                            context_get_call_value(context));

        /* The patcher calls libc, which needs the thread's usual TLS. */
        if (platform.on_trap &&
            machine_get_thread_pointer() == self->sched.continuation.thread_pointer)
            platform.on_trap(context_get_instruction_pointer(context) - SYSCALL_LENGTH);
        context_enter_runtime(context, &self->registers);
        return;
    }
    forwarding_close(&context->blocked);
    if (self->signal.reentering) {
        signal_save_context_template(carrier, context);
        self->signal.reentering = self->registers.in_runtime = false;
        context_resume_after_call(context, &self->registers);
        serve_pending_work(self, context, signal_resume_call(self, context));
    } else if (!is_native) {
        (void)fallback_request("the program makes 32-bit system calls");
        serve_pending_work(self, context, RESTART_ALWAYS);
    } else {
        signal_return(self, context);
        serve_pending_work(self, context, 0);
    }
}

/* Whether the kernel raised it for a call that we made on the thread's behalf. */
static bool was_raised_by_call(const siginfo_t *info, const struct context *context) {
    long result = context_get_call_value(context);
    if (info->si_signo == SIGSYS)
        return info->si_code == BY_SECCOMP;
    return SIGNAL_BIT(info->si_signo) & WRITE_SIGNALS && info->si_pid == process_id &&
           context_follows_call(context) && (result == -EPIPE || result == -EFBIG || result > 0);
}

static bool is_for_mounted_thread(const struct carrier *carrier, const siginfo_t *info,
                                  const struct context *context) {
    const struct thread *thread = carrier->current;
    /* An exec forbids kicks, so a signal that was routed would be discarded before its delivery. */
    bool is_in_exec = load_relaxed(&carrier->sched.kick_sent_at) == NEVER;
    return thread->signal.direct & SIGNAL_BIT(info->si_signo) ||
           was_raised_by_call(info, context) || is_from_perf_counter(info) ||
           (is_in_exec && !signal_is_blocked_by(thread, info->si_signo));
}

static void record_arrival(struct carrier *carrier, const siginfo_t *info,
                           struct context *context) {
    struct thread *thread = carrier->current;
    if (!thread || carrier->signal.received.si_signo ||
        !is_for_mounted_thread(carrier, info, context)) {
        sampling_record_arrival(carrier, info, context);
        return;
    }
    carrier->signal.received = *info;
    context->blocked |= ~CARRIER_SIGNALS; /* there is room for one */
    store_relaxed(&carrier->signal.sampled, 0);
    fetch_or(&thread->sched.pending_work, WORK_CARRIER_SIGNAL);
    store_seq_cst(&thread->sched.permit, PERMIT); /* in case it is about to park */
}

/* True if the thread will read its pending work flags before it runs the program's code or blocks.
 */
static bool defer_to_syscall_exit(struct carrier *carrier, struct context *context) {
    if (is_between(context, syscall_exit_begin, syscall_exit_end))
        context_restart_exit(context, &carrier->current->registers, carrier);
    if (is_between(context, syscall_exit_end, syscall_exit_end + 1))
        context_resume_after_call(context, &carrier->current->registers);
    if (is_between(context, machine_syscall_check, machine_syscall_instruction + 1) &&
        load_seq_cst(&carrier->current->sched.pending_work))
        context_resume_at(context, machine_syscall_abort);
    return !carrier_runs_program(carrier) ||
           is_between(context, syscall_entry_from_inline_site, syscall_entry_committed) ||
           is_in_stub(context);
}

static void serve_interruption(struct carrier *carrier, const siginfo_t *info,
                               struct context *context, bool nested) {
    bool kick = is_kick(carrier, info);
    if (kick) {
        carrier_accept_kicks(carrier);
        carrier_answer_broadcast(carrier);
        trace_hooks.on_kick(context);
    } else {
        record_arrival(carrier, info, context);
    }
    carrier->sched.kicked = true;
    if (nested)
        return;
    forwarding_close(&context->blocked);
    if (!defer_to_syscall_exit(carrier, context))
        serve_pending_work(carrier->current, context, 0);
    if (kick)
        forwarding_open(&context->blocked);
}

void trap_handle(int number, siginfo_t *info, void *raw_context) {
    struct context *context = raw_context;
    struct carrier *carrier = carrier_of_signal_stack(&context->stack);
    machine_set_carrier(carrier); /* the return from the handler restores the register */
    bool nested = carrier->signal.in_handler;
    bool by_kernel =
        info->si_code > 0 && SIGNAL_BIT(number) & FAULT_SIGNALS && !is_from_perf_counter(info);
    if (by_kernel && (number == SIGSEGV || number == SIGBUS) && recover_from_bad_address(context))
        return;
    if (number == SIGTRAP && info->si_code == TRAP_TRACE && skip_own_step(carrier, info, context))
        return;

    carrier->signal.in_handler = true;
    if (number == SIGSYS && info->si_code == BY_USER_DISPATCH) {
        serve_trapped_call(carrier, info, context);
    } else if (!by_kernel || number == SIGSYS) {
        serve_interruption(carrier, info, context, nested);
    } else if (!carrier_runs_program(carrier) || nested) {
        signal_die_on_return(info);
    } else {
        forwarding_close(&context->blocked);
        signal_deliver_fault(carrier->current, context, info);
    }
    carrier->signal.in_handler = nested;
}
