/*
 * action.h: the program's signal actions.
 *
 * The kernel never gets a handler of the program's, which may run only on a thread and outside the
 * runtime. It gets the trap handler instead, as it does for the signals that carriers unblock.
 * SIG_IGN and SIG_DFL are passed on unchanged, so exec and the reaping of children need no help.
 */
#pragma once

#include "runtime/sched/carrier.h"

constexpr int LAST_SIGNAL = 64;
constexpr int FIRST_QUEUED_SIGNAL = 32;
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define STOP_SIGNALS \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static inline bool is_signal_number(int number) { return number > 0 && number <= LAST_SIGNAL; }

/* `signals` is not empty. */
static inline int signal_get_lowest(signal_set signals) { return __builtin_ctzl(signals) + 1; }

/* Evaluates `signals` once. The body cannot use `break`. */
#define signals_for_each(number, signals)                         \
    for (signal_set left_ = (signals); left_; left_ &= left_ - 1) \
        for (int number = signal_get_lowest(left_); number; (number) = 0)

constexpr unsigned long SA_RESTORER = 0x04000000;

/* As rt_sigaction takes it. */
struct signal_action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    signal_set mask;
};

static inline bool action_is_handler(const struct signal_action *action) {
    return action->handler > (uintptr_t)SIG_IGN;
}

/* Whether a call that was interrupted with this RESTART code fails with EINTR after the handler. */
static inline bool handler_ends_call(const struct signal_action *action, long outcome) {
    return outcome == RESTART_IF_SA_RESTART ? !(action->flags & SA_RESTART)
                                            : outcome != RESTART_ALWAYS;
}

/* Reads the actions from the kernel, and installs `trap_handler` instead. */
void signal_actions_adopt(void (*trap_handler)(int, siginfo_t *, void *));
/* Installs the program's actions again. Takes no lock, so that a child can call it. */
void signal_actions_restore(bool with_handlers);

/* For signals that a carrier unblocks for sigtimedwait, where SIG_DFL must not apply. */
void signal_actions_intercept(signal_set signals);

/* Around an exec, which keeps SIG_IGN but not our handler. SIGSYS keeps the trap's. */
void signal_actions_for_exec(bool starting);

/* Around a fork, so that the child gets no half-written action. */
void signal_actions_freeze(void);
void signal_actions_thaw(void);

struct signal_action signal_action_get(int number);
/* Returns the old one. */
struct signal_action signal_action_replace(int number, struct signal_action action);
/* For a delivery: applies SA_RESETHAND. */
struct signal_action signal_action_use(int number);

bool signal_is_ignored(int number);
/* Such a signal is delivered as a handled one is, so that the core has the program's registers. */
bool signal_would_dump_core(int number);
signal_set signals_get_ignored(void);
signal_set signals_get_handled(void);

/* A signalfd sees only the kernel's queue, so such a signal is left there when possible. */
bool signal_is_read_by_descriptor(int number);

/* Drops the signal if it is ignored, or else kills or stops the process. */
void signal_act_without_handler(const siginfo_t *info);
/* In our handler: has it kill the process as soon as the handler returns, for an exact core.
 * Elsewhere it does so at once. */
void signal_die_on_return(const siginfo_t *info);

/* Queues a signal in the kernel, for the calling kernel thread or for the process. */
void signal_queue_for_carrier(const siginfo_t *info);
void signal_queue_for_process(const siginfo_t *info);
/* These two read both of those queues, and do not wait. */
[[nodiscard]] bool signal_take_from_kernel(signal_set among, siginfo_t *info);
signal_set signals_get_pending_in_kernel(void);
