#include "runtime/signal/forwarding.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/arrival.h"
#include "runtime/signal/routing.h"
#include "runtime/signal/sampling.h"

constexpr nanos FORWARDING_INTERVAL = 10 * MILLISECOND;

struct signal_callbacks signal_callbacks;

static PER_ACTIVATION bool renewal_requested; /* anyone writes it */
static PER_ACTIVATION nanos next_offer;       /* the monitor's */

/* Intercepts those `signals` that the kernel must not act on by itself, or else omits them. */
static signal_set make_forwardable(const struct thread *main, signal_set signals) {
    signal_set only_awaited = signals & load_seq_cst(&main->signal.blocked);
    signal_set intercepted = only_awaited;
    for (int number = 1; number <= LAST_SIGNAL; number++) {
        signal_set bit = SIGNAL_BIT(number);
        if (only_awaited & bit && signal_action_get(number).handler == (uintptr_t)SIG_IGN)
            signals &= ~bit;
        if (signals & bit && trace_hooks.is_recording() && !signal_is_ignored(number))
            intercepted |= bit;
    }
    signal_actions_intercept(intercepted);
    return signals;
}

/* These must not be overtaken, and main may be waiting for the monitor to route them. */
static signal_set get_signals_in_transit(void) {
    return signals_get_pending_in_kernel() | signals_get_arrived() |
           ~load_seq_cst(&process_signals.routable);
}

static long offer_forwarding([[maybe_unused]] void *argument) {
    const struct thread *main = get_main_thread();
    store_relaxed(&renewal_requested, false);
    next_offer = deadline_after(FORWARDING_INTERVAL);
    if (fallback_is_in_progress() ||
        !compare_exchange(&forwarding.state, FORWARDING_NONE, FORWARDING_DRAFT))
        return 0;
    store_relaxed(&forwarding.accepted, signals_get_accepted(main) & ~UNBLOCKABLE);
    /* For SIGCHLD and CPU timers, Linux prefers a thread other than main. */
    signal_set reserved = CARRIER_SIGNALS | SIGNAL_BIT(SIGCHLD) | sampling_get_cpu_signals() |
                          load_relaxed(&main->signal.direct);
    store_relaxed(&forwarding.signals, make_forwardable(main, forwarding.accepted & ~reserved));
    if (forwarding.signals & get_signals_in_transit() ||
        load_seq_cst(&get_leader()->sched.stop_requested))
        store_seq_cst(&forwarding.state, FORWARDING_NONE);
    else if (compare_exchange(&forwarding.state, FORWARDING_DRAFT, FORWARDING_OFFERED))
        carrier_kick(get_leader());
    return 0;
}

COLD void forwarding_renew(void) { monitor_call(offer_forwarding, nullptr); }

void forwarding_renew_if_requested(void) {
    if (load_seq_cst(&renewal_requested) && carrier_self() == get_leader())
        forwarding_renew();
}

/*
 * On the leader, main could start a call just before the offer's kick arrives, and be interrupted.
 * So it is asked to enter the runtime and wait for the offer there. False if that may take long.
 */
static bool request_renewal(struct thread *main) {
    store_seq_cst(&renewal_requested, true);
    fetch_or(&main->sched.pending_work, WORK_SIGNAL);
    const long *call = load_seq_cst(&get_leader()->sched.kernel_call);
    if (call && !signal_callbacks.can_restart_call(main, call))
        return false;
    carrier_kick(get_leader());
    return true;
}

nanos forwarding_run_maintenance(nanos now) {
    struct thread *main = get_main_thread();
    if (load_seq_cst(&forwarding.state) == FORWARDING_OPEN || !load_relaxed(&main->alive))
        return NEVER;
    next_offer = next_offer ?: now + FORWARDING_INTERVAL;
    if (now < next_offer)
        return next_offer;
    next_offer = now + FORWARDING_INTERVAL;
    if (load_seq_cst(&forwarding.state) != FORWARDING_NONE)
        forwarding_withdraw_offer();
    else if (!load_seq_cst(&get_leader()->current) ||
             load_seq_cst(&main->sched.permit) == SLEEPING_FOR_PERMIT)
        offer_forwarding(nullptr);
    else if (!request_renewal(main))
        return next_offer = now, NEVER;
    return next_offer;
}
