/* sys_mask.c: how a thread says which signals it takes, and how it waits for them. */
#include "runtime/sched/registry.h"
#include "runtime/signal/delivery.h"
#include "runtime/signal/syscalls.h"

static long read_set(signal_set *set, long address, long size) {
    return size != sizeof *set ? -EINVAL : copy_in(set, address) ? 0 : -EFAULT;
}

long sys_sigaction(struct call *call) {
    int number = (int)call->arg[0];
    struct signal_action action;
    if (call->arg[3] != sizeof(signal_set))
        return -EINVAL;
    if (call->arg[1] && !copy_in(&action, call->arg[1]))
        return -EFAULT;
    if (!is_signal_number(number) || (call->arg[1] && SIGNAL_BIT(number) & UNBLOCKABLE))
        return -EINVAL;
    action = call->arg[1] ? signal_action_replace(number, action) : signal_action_get(number);
    if (call->arg[1] && signal_is_ignored(number))
        signal_discard(number);
    return !call->arg[2] || copy_out(call->arg[2], &action) ? 0 : -EFAULT;
}

HOT long sys_sigprocmask(struct call *call) {
    int how = (int)call->arg[0];
    signal_set old = call->self->signal.blocked;
    signal_set set;
    if (call->arg[3] != sizeof set)
        return -EINVAL;
    if (call->arg[1]) {
        if (!copy_in(&set, call->arg[1]))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        signal_set_blocked(call->self, how == SIG_BLOCK     ? old | set
                                       : how == SIG_UNBLOCK ? old & ~set
                                                            : set);
        /* glibc's own critical sections, which alone block SIGNAL_CANCEL, wait for no signal. */
        signal_set unblocked = old & ~call->self->signal.blocked;
        if (unlikely(unblocked && !(old & SIGNAL_BIT(SIGNAL_CANCEL))))
            signals_collect(unblocked & signals_get_handled());
    }
    return !call->arg[2] || copy_out(call->arg[2], &old) ? 0 : -EFAULT;
}

long sys_sigaltstack(struct call *call) {
    stack_t old = signal_stack_get(call->self, call->registers->stack_pointer);
    stack_t stack;
    if (call->arg[0]) {
        long error = copy_in(&stack, call->arg[0])
                         ? signal_stack_set(call->self, stack, call->registers->stack_pointer)
                         : -EFAULT;
        if (error)
            return error;
    }
    return !call->arg[1] || copy_out(call->arg[1], &old) ? 0 : -EFAULT;
}

/* Restorers are never redirected, so this is one made by syscall(). Only the trap can serve it. */
long sys_sigreturn(struct call *call) { signal_deliver_after_call(call, RESTART_ALWAYS); }

long sys_sigpending(struct call *call) {
    signal_set pending;
    if ((size_t)call->arg[1] > sizeof pending)
        return -EINVAL;
    if (call->self == get_main_thread())
        thread_migrate_to_dedicated(call->self); /* where another process's tgkill waits */
    signals_wait_until_routed();
    /* In the order in which a signal moves, so that none is missed. */
    pending = signals_get_pending_in_kernel();
    signals_collect_dequeued(call->self->signal.blocked);
    pending |= load_seq_cst(&process_signals.pending) | load_seq_cst(&call->self->signal.pending);
    pending &= call->self->signal.blocked;
    return machine_copy((void *)call->arg[0], &pending, call->arg[1]) ? 0 : -EFAULT;
}

long sys_sigsuspend(struct call *call) {
    if (call->number == SYS_rt_sigsuspend) {
        signal_set blocked;
        long error = read_set(&blocked, call->arg[0], call->arg[1]);
        if (error)
            return error;
        signal_block_for_call(call->self, blocked);
    }
    while (thread_wait(call->self, NO_DEADLINE, PARK_SIGNAL, 0) == WAIT_AGAIN) {
    }
    return RESTART_UNLESS_HANDLED;
}

/* Linux kills the process as such a signal is sent, even if the thread is waiting for it. */
static bool is_fatal_to_waiter(const struct thread *self, int number) {
    return !signal_is_blocked_by(self, number) && !signal_would_dump_core(number) &&
           !(SIGNAL_BIT(number) & (signals_get_handled() | STOP_SIGNALS | SIGNAL_BIT(SIGSYS)));
}

static long await_signal(struct thread *self, signal_set awaited, struct deadline deadline,
                         siginfo_t *info) {
    for (enum wait_end end = WAIT_AGAIN;; end = thread_wait(self, deadline, PARK_SIGNAL, 0)) {
        if (end == WAIT_TIMED_OUT)
            signals_collect_since(awaited, get_monitor_cpu_time());
        signal_take_from_carrier(self);
        if (signal_take(self, awaited, info))
            return info->si_signo;
        if (end != WAIT_AGAIN)
            return end == WAIT_TIMED_OUT ? -EAGAIN : RESTART_UNLESS_HANDLED;
    }
}

long sys_sigtimedwait(struct call *call) {
    signal_set awaited;
    siginfo_t info;
    nanos timeout = read_set(&awaited, call->arg[0], call->arg[3]) ?: read_timespec(call->arg[2]);
    if (timeout < 0)
        return timeout;
    struct deadline deadline = call_get_deadline(call, timeout);
    awaited &= ~UNBLOCKABLE;
    signal_set_awaited(call->self, awaited);
    long result = await_signal(call->self, awaited, deadline, &info);
    signal_set_awaited(call->self, 0);
    if (result > 0 && is_fatal_to_waiter(call->self, info.si_signo))
        signal_act_without_handler(&info);
    return result < 0 || !call->arg[1] || copy_out(call->arg[1], &info) ? result : -EFAULT;
}

static bool has_unblocked_signal(struct thread *self) {
    signal_take_from_carrier(self);
    return signals_get_pending_for(self) & ~self->signal.blocked;
}

/*
 * With a signal pending, Linux still does all of the call's work that needs no wait. So the call is
 * made with a kick pending, which `mask` unblocks. The kernel delivers it if it would the signal.
 */
static long call_with_kick_pending(const struct call *call, signal_set *mask) {
    struct carrier *carrier = carrier_self();
    signal_set kicks = CARRIER_SIGNALS; /* a kick has two possible numbers */
    kernel(rt_sigprocmask, SIG_BLOCK, &kicks, mask, sizeof kicks);
    carrier->sched.kicked = false;
    carrier_kick(carrier);
    long result = kernel_call_words(call->words);
    bool was_kicked = load_relaxed(&carrier->sched.kicked);
    kernel(rt_sigprocmask, SIG_UNBLOCK, &kicks, nullptr, sizeof kicks);
    store_relaxed(&carrier->sched.kicked, was_kicked);
    return result == -EINTR ? RESTART_UNLESS_HANDLED : result;
}

/* io_pgetevents and io_uring_enter. The kernel would put the mask on the carrier, so we keep it. */
long sys_wait_with_mask(struct call *call) {
    constexpr long URING_GETEVENTS = 1;
    constexpr long URING_EXTENDED = 8;
    struct {
        long mask;
        unsigned size, more;
        long timeout;
    } extended = {};
    int index = call->number == SYS_io_pgetevents ? 5 : 4;
    bool indirect = index == 5 || call->arg[3] & URING_EXTENDED;
    size_t length = index == 5 ? 16 : (size_t)call->arg[5];
    if (!indirect)
        extended.mask = call->arg[4], extended.size = call->arg[5];
    else if (length > sizeof extended || !machine_copy(&extended, (void *)call->arg[index], length))
        return call_kernel(call);
    signal_set blocked;
    if (!extended.mask || (index == 4 && !(call->arg[3] & URING_GETEVENTS)) ||
        read_set(&blocked, extended.mask, extended.size))
        return call_kernel(call);
    struct thread *self = call->self;
    signal_set unblocked = self->signal.blocked & ~blocked;
    signal_block_for_call(self, blocked);
    signals_collect(unblocked & signals_get_handled());
    struct call changed = *call;
    long *mask_argument = indirect ? &extended.mask : &changed.arg[index];
    changed.arg[index] = (long)&extended;
    *mask_argument = 0;
    long result = call_kernel(&changed);
    if (result == RESTART_ALWAYS && has_unblocked_signal(self)) {
        signal_set carrier_mask;
        *mask_argument = (long)&carrier_mask;
        result = call_with_kick_pending(&changed, &carrier_mask);
    }
    if (is_restart(result))
        return RESTART_UNLESS_HANDLED;
    /* An interrupted call that returns a count runs the handler too, under its own mask. */
    if (carrier_self()->sched.kicked && has_unblocked_signal(self))
        fetch_or(&self->sched.pending_work, WORK_SIGNAL);
    else
        signal_end_call_mask(self);
    return result;
}
