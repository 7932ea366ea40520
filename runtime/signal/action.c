#include "runtime/signal/action.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"

#include <linux/prctl.h>

constexpr unsigned long SA_EXPOSE_TAGBITS_ = 0x800;

#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

static PER_ACTIVATION struct {
    struct lock lock;
    void (*trap_handler)(int, siginfo_t *, void *);
    signal_set intercepted;
    signal_set handled; /* read without the lock */
    struct signal_action table[LAST_SIGNAL + 1];
} actions;

static void set_kernel_action(int number, const struct signal_action *action) {
    kernel(rt_sigaction, number, action, nullptr, sizeof action->mask);
}

static bool needs_our_handler(int number) {
    const struct signal_action *action = &actions.table[number];
    if (SIGNAL_BIT(number) & WRITE_SIGNALS)
        return action->handler != (uintptr_t)SIG_IGN;
    if (SIGNAL_BIT(number) & actions.intercepted && action->handler == (uintptr_t)SIG_DFL)
        return true;
    return SIGNAL_BIT(number) & CARRIER_SIGNALS || action_is_handler(action);
}

static void install_action(int number) {
    const struct signal_action *action = &actions.table[number];
    signal_set others = actions.handled & ~SIGNAL_BIT(number);
    store_seq_cst(&actions.handled, others | (action_is_handler(action) ? SIGNAL_BIT(number) : 0));
    /* Faults stay unblocked inside our handler, which writes to stacks that may have overflowed. */
    signal_set unblocked = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS);
    struct signal_action intercepting = {
        .handler = (uintptr_t)actions.trap_handler,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESTORER | SA_NODEFER |
                 (action->flags & (SA_NOCLDSTOP | SA_NOCLDWAIT)),
        .restorer = (uintptr_t)machine_restorer,
        .mask = ~unblocked,
    };
    set_kernel_action(number, needs_our_handler(number) ? &intercepting : action);
}

void signal_actions_adopt(void (*trap_handler)(int, siginfo_t *, void *)) {
    actions.trap_handler = trap_handler;
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        kernel(rt_sigaction, number, nullptr, &actions.table[number], sizeof(signal_set));
        if (needs_our_handler(number))
            install_action(number);
    }
}

void signal_actions_restore(bool with_handlers) {
    for (int number = 1; number <= LAST_SIGNAL; number++)
        if (needs_our_handler(number) &&
            (with_handlers || !action_is_handler(&actions.table[number])))
            set_kernel_action(number, &actions.table[number]);
}

void signal_actions_intercept(signal_set signals) {
    lock_acquire(&actions.lock);
    signal_set added = signals & ~actions.intercepted;
    actions.intercepted |= signals;
    signals_for_each(number, added)
        install_action(number);
    lock_release(&actions.lock);
}

void signal_actions_for_exec(bool starting) {
    lock_acquire(&actions.lock);
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        if (!(SIGNAL_BIT(number) & FAULT_SIGNALS) || number == SIGSYS ||
            actions.table[number].handler != (uintptr_t)SIG_IGN)
            continue;
        if (starting)
            set_kernel_action(number, &actions.table[number]);
        else
            install_action(number);
    }
    lock_release(&actions.lock);
}

void signal_actions_freeze(void) { lock_acquire(&actions.lock); }
void signal_actions_thaw(void) { lock_release(&actions.lock); }

struct signal_action signal_action_get(int number) {
    lock_acquire(&actions.lock);
    struct signal_action action = actions.table[number];
    lock_release(&actions.lock);
    return action;
}

struct signal_action signal_action_replace(int number, struct signal_action action) {
    action.mask &= ~UNBLOCKABLE;
    action.flags &= SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART |
                    SA_NODEFER | SA_RESETHAND | SA_RESTORER | SA_EXPOSE_TAGBITS_;
    lock_acquire(&actions.lock);
    struct signal_action old = actions.table[number];
    actions.table[number] = action;
    install_action(number);
    lock_release(&actions.lock);
    return old;
}

struct signal_action signal_action_use(int number) {
    lock_acquire(&actions.lock);
    struct signal_action action = actions.table[number];
    if (action_is_handler(&action) && action.flags & SA_RESETHAND) {
        actions.table[number].handler = (uintptr_t)SIG_DFL;
        install_action(number);
    }
    lock_release(&actions.lock);
    return action;
}

bool signal_is_ignored(int number) {
    uintptr_t handler = load_relaxed(&actions.table[number].handler);
    return handler == (uintptr_t)SIG_IGN ||
           (handler == (uintptr_t)SIG_DFL && SIGNAL_BIT(number) & IGNORED_BY_DEFAULT);
}

signal_set signals_get_handled(void) { return load_seq_cst(&actions.handled); }

signal_set signals_get_ignored(void) {
    signal_set signals = 0;
    for (int number = 1; number <= LAST_SIGNAL; number++)
        if (load_relaxed(&actions.table[number].handler) == (uintptr_t)SIG_IGN)
            signals |= SIGNAL_BIT(number);
    return signals;
}

bool signal_is_read_by_descriptor(int number) {
    return load_seq_cst(&platform.signals_read_by_descriptor) & SIGNAL_BIT(number);
}

bool signal_take_from_kernel(signal_set among, siginfo_t *info) {
    return kernel(rt_sigtimedwait, &among, info, &(struct timespec){}, sizeof among) > 0;
}

signal_set signals_get_pending_in_kernel(void) {
    signal_set pending = 0;
    kernel(rt_sigpending, &pending, sizeof pending);
    return pending;
}

/* The kernel lets a thread supply the siginfo_t only of a signal that it addresses to its own id.
 */
void signal_queue_for_carrier(const siginfo_t *info) {
    long own_tid = kernel(gettid);
    kernel(rt_tgsigqueueinfo, process_id, own_tid, info->si_signo, info);
}

void signal_queue_for_process(const siginfo_t *info) {
    long own_tid = kernel(gettid);
    kernel(rt_sigqueueinfo, own_tid, info->si_signo, info);
}

/* The first process of a PID namespace, as in a container, is immune to default actions. */
static bool ignores_default_actions(void) { return process_id == 1; }

bool signal_would_dump_core(int number) {
    /* Not SIGSYS: the trap needs its handler back if a tracer suppresses the signal. */
    constexpr signal_set CORE_SIGNALS = (FAULT_SIGNALS & ~SIGNAL_BIT(SIGSYS)) |
                                        SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGABRT) |
                                        SIGNAL_BIT(SIGXCPU) | SIGNAL_BIT(SIGXFSZ);
    return SIGNAL_BIT(number) & CORE_SIGNALS && !ignores_default_actions() &&
           load_relaxed(&actions.table[number].handler) == (uintptr_t)SIG_DFL;
}

/* Leaves the signal pending, with every signal blocked. Returns the mask as it was. */
static signal_set raise_by_default(const siginfo_t *info) {
    signal_set all = ~0UL;
    signal_set before = 0;
    if (!(SIGNAL_BIT(info->si_signo) & STOP_SIGNALS)) {
        trace_hooks.on_exit(info->si_signo);
        kernel(prctl, PR_SET_NAME, carrier_name); /* a core file is named after the thread */
    }
    kernel(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    set_kernel_action(info->si_signo, &(struct signal_action){});
    signal_queue_for_carrier(info);
    return before;
}

void signal_die_on_return(const siginfo_t *info) {
    raise_by_default(info);
    if (!carrier_self()->signal.in_handler)
        carrier_block_signals(~SIGNAL_BIT(info->si_signo));
}

/* Sending a stop signal clears SIGCONT, so one that is pending came later and has cancelled it. */
static bool was_continued(void) { return signals_get_pending_in_kernel() & SIGNAL_BIT(SIGCONT); }

void signal_act_without_handler(const siginfo_t *info) {
    int number = info->si_signo;
    if (signal_is_ignored(number) || ignores_default_actions() ||
        (SIGNAL_BIT(number) & STOP_SIGNALS && was_continued()))
        return;
    signal_set before = raise_by_default(info);
    carrier_block_signals(~SIGNAL_BIT(number));
    carrier_block_signals(before);
    lock_acquire(&actions.lock);
    install_action(number);
    lock_release(&actions.lock);
}
