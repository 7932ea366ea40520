/* sys_send.c: calls that send a signal. Each reports errors in the order that Linux checks them. */
#include "runtime/base/platform.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/forwarding_state.h"
#include "runtime/signal/pending_limit.h"
#include "runtime/signal/routing.h"
#include "runtime/signal/syscalls.h"

/* PIDFD_SELF_THREAD and PIDFD_SIGNAL_THREAD, which older headers lack. */
constexpr int PIDFD_OWN_THREAD = -10000;
constexpr int PIDFD_SCOPE_THREAD = 1;

/* The kernel keeps this much of a siginfo_t, and delivers the rest as zeroes. */
constexpr size_t KERNEL_SIGINFO_SIZE = 48;

/* Whether the rest is readable and zero, as it must be if the kernel does not know si_code. */
static bool has_zero_padding(long address) {
    uint64_t word;
    for (size_t offset = KERNEL_SIGINFO_SIZE; offset < sizeof(siginfo_t); offset += sizeof word)
        if (!copy_in(&word, address + (long)offset) || word)
            return false;
    return true;
}

/* Returns 0, -EFAULT or -E2BIG. */
static long read_siginfo(siginfo_t *info, int number, long address) {
    *info = (siginfo_t){};
    if (!machine_copy(info, (void *)address, KERNEL_SIGINFO_SIZE))
        return -EFAULT;
    info->si_signo = number;
    if (has_zero_padding(address))
        return 0;
    long error = kernel(rt_tgsigqueueinfo, 0, 0, number, address); /* checks the ids last */
    return error == -EINVAL ? 0 : error;
}

static void fill_siginfo(siginfo_t *info, int number, int code) {
    *info = (siginfo_t){.si_signo = number, .si_code = code};
    info->si_pid = process_id;
    info->si_uid = kernel(getuid);
}

/* A thread may send such a code only to its own id. */
static bool has_reserved_code(const siginfo_t *info) {
    return info->si_code >= 0 || info->si_code == SI_TKILL;
}

/* For one that may have reached this process. If the caller takes it, that is before it returns. */
static void wait_until_delivered(int number) {
    if (!(load_seq_cst(&process_signals.routable) & SIGNAL_BIT(number)))
        return;
    if (forwarding_get_signals() & SIGNAL_BIT(number) && !signal_is_ignored(number))
        forwarding_revoke();
    signals_wait_until_routed();
}

/* Only the kernel can stop the process, and a signalfd reads only the kernel's queue. */
static bool needs_kernel(int number) {
    return SIGNAL_BIT(number) & (SIGNAL_BIT(SIGKILL) | STOP_SIGNALS | SIGNAL_BIT(SIGCONT)) ||
           (signal_is_read_by_descriptor(number) && !(SIGNAL_BIT(number) & CARRIER_SIGNALS));
}

/* True if the call must restart on a kernel thread. */
static bool falls_back_for_limit(void) {
    return unlikely(process_signals.has_low_limit) && !fallback_request(SIGNAL_LIMIT_REASON);
}

/* `target_id` is any thread's, and that thread is preferred. */
static long send_to_own_process(struct call *call, int target_id, int number) {
    siginfo_t info;
    if (call->number == SYS_kill) {
        fill_siginfo(&info, number, SI_USER);
    } else {
        long error = read_siginfo(&info, number, call->arg[2]);
        if (error || (has_reserved_code(&info) && target_id != call->self->id))
            return error ?: -EPERM;
    }
    if (!is_signal_number(number))
        return number ? -EINVAL : 0;
    if (falls_back_for_limit())
        return RESTART_ALWAYS;
    signal_cancel_opposites(number);
    if (!needs_kernel(number)) {
        if (number >= FIRST_QUEUED_SIGNAL)
            signals_collect(SIGNAL_BIT(number)); /* it must not overtake another process's */
        long result = signal_send_to_process(&info, target_id);
        if (result != SEND_THROUGH_KERNEL)
            return result;
    }
    long error = call->number == SYS_kill
                     ? kernel(kill, process_id, number)
                     : kernel(rt_sigqueueinfo, carrier_self()->tid, number, &info);
    if (!error)
        wait_until_delivered(number);
    return error;
}

long sys_kill(struct call *call) {
    int target_id = (int)call->arg[0];
    int number = (int)call->arg[1];
    if (target_id == process_id || thread_find_by_id(target_id))
        return send_to_own_process(call, target_id, number);
    long error = call_kernel(call);
    if (!error && number && target_id <= 0) /* a process group, which may be ours */
        wait_until_delivered(number);
    return error;
}

/* glibc broadcasts a setuid with this signal, which sys_set_credentials makes unnecessary. */
static bool is_setxid_broadcast(int number) {
    return number == SIGNAL_KICK &&
           range_contains(platform.libc_text, signal_action_get(number).handler);
}

static long send_to_thread(int id, const siginfo_t *info) {
    int number = info->si_signo;
    struct thread *thread = thread_find_by_id(id);
    if (!thread && id != process_id)
        return -ESRCH;
    if (is_setxid_broadcast(number)) {
        fallback_set_deferred(thread_self(), true);
        return -ESRCH;
    }
    if (!is_signal_number(number))
        return number ? -EINVAL : 0;
    if (falls_back_for_limit())
        return RESTART_ALWAYS;
    signal_cancel_opposites(number);
    if (!thread) /* an exited main thread stays as a zombie, which takes no signal */
        return 0;
    if (SIGNAL_BIT(number) & UNBLOCKABLE)
        return kernel(kill, process_id, number);
    if (signal_is_read_by_descriptor(number) && !signal_is_accepted_by(thread, number))
        bind_for_signals(id, SIGNAL_BIT(number), "a signal for its signalfd");
    thread = thread_lock_by_id(id);
    if (thread && unlikely(thread->signal.in_exec)) { /* only kernel queues survive an exec */
        lock_release(&thread->lock);
        bind_for_signals(id, SIGNAL_BIT(number), "signals pending at exec");
        thread = thread_lock_by_id(id);
    }
    return thread ? signal_send_to_thread(thread, info) : -ESRCH;
}

long sys_tgkill(struct call *call) {
    bool has_group = call->number != SYS_tkill;
    int id = (int)call->arg[has_group];
    int number = (int)call->arg[has_group + 1];
    if (id <= 0 || (has_group && (int)call->arg[0] != process_id))
        return call_kernel_with(call, has_group, id == call->self->id ? carrier_self()->tid : id);
    if (!is_virtual_id(id) && id != process_id) {
        int owner_id = binding_find_owner_id(id);
        if (!owner_id)
            return number && is_carrier_id(id) ? -ESRCH : call_kernel(call);
        id = owner_id;
    }
    siginfo_t info;
    if (call->number == SYS_rt_tgsigqueueinfo) {
        long error = read_siginfo(&info, number, call->arg[3]);
        if (error || (has_reserved_code(&info) && id != call->self->id))
            return error ?: -EPERM;
    } else {
        fill_siginfo(&info, number, SI_TKILL);
    }
    return send_to_thread(id, &info);
}

/* The kernel would take the carrier for the caller. Signal 0 asks if it knows PIDFD_SELF_THREAD. */
static long send_to_own_pidfd(struct call *call, int number) {
    siginfo_t info;
    int given_number;
    long error = kernel(pidfd_send_signal, PIDFD_OWN_THREAD, 0, nullptr, call->arg[3]);
    if (!error && call->arg[2])
        error = copy_in(&given_number, call->arg[2])
                    ? read_siginfo(&info, given_number, call->arg[2])
                    : -EFAULT;
    else
        fill_siginfo(&info, number, SI_TKILL);
    return error ?: info.si_signo != number ? -EINVAL : send_to_thread(call->self->id, &info);
}

long sys_pidfd_send_signal(struct call *call) {
    int number = (int)call->arg[1];
    unsigned scope = call->arg[3];
    if ((int)call->arg[0] == PIDFD_OWN_THREAD && (!scope || scope == PIDFD_SCOPE_THREAD))
        return send_to_own_pidfd(call, number);
    if (call->arg[2] && call->self == get_main_thread())
        thread_migrate_to_dedicated(call->self); /* only the leader may use a reserved si_code */
    long error = call_kernel(call);
    if (!error && number)
        wait_until_delivered(number);
    return error;
}
