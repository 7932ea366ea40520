#include "runtime/signal/forwarding_state.h"

#include "runtime/sched/monitor_request.h"
#include "runtime/signal/action.h"
#include "runtime/signal/mask.h"

PER_ACTIVATION struct forwarding forwarding;

signal_set forwarding_get_signals(void) {
    return load_seq_cst(&forwarding.state) == FORWARDING_NONE ? 0
                                                              : load_relaxed(&forwarding.signals);
}

static void end_forwarding(void) {
    store_seq_cst(&forwarding.state, FORWARDING_NONE);
    monitor_notify();
}

void forwarding_close(signal_set *blocked) {
    if (load_seq_cst(&forwarding.state) != FORWARDING_OPEN || carrier_self() != get_leader())
        return;
    *blocked |= forwarding.signals;
    end_forwarding();
}

void forwarding_open(signal_set *blocked) {
    /* A further kick would come before any real-time signal, and end the forwarding again. */
    if (carrier_self() == get_leader() && !carrier_has_kick_pending(get_leader()) &&
        compare_exchange(&forwarding.state, FORWARDING_OFFERED, FORWARDING_OPEN))
        *blocked &= ~forwarding.signals;
}

bool forwarding_withdraw_offer(void) {
    enum forwarding_state state;
    while ((state = load_seq_cst(&forwarding.state)) == FORWARDING_DRAFT ||
           state == FORWARDING_OFFERED)
        if (compare_exchange(&forwarding.state, state, FORWARDING_NONE))
            monitor_notify();
    return state == FORWARDING_NONE;
}

void signal_mask_carrier(signal_set blocked) {
    fetch_and(&carrier_self()->signal.sampled, ~blocked);
    if (carrier_self() == get_leader()) {
        carrier_block_signals(~0UL); /* so that no kick starts forwarding from here on */
        if (!forwarding_withdraw_offer())
            end_forwarding();
    }
    carrier_block_signals(blocked);
}

COLD void forwarding_revoke(void) {
    for (unsigned rounds = 0; !forwarding_withdraw_offer(); spin_once(&rounds))
        carrier_kick(get_leader());
}

void forwarding_follow_mask(const struct thread *main) {
    enum forwarding_state state = load_seq_cst(&forwarding.state);
    signal_set accepted = signals_get_accepted(main) & ~UNBLOCKABLE;
    /* pthread_create blocks everything for an instant, and nobody can tell when that is. */
    if (state == FORWARDING_NONE || (main->memory.creating_thread && !accepted))
        return;
    if (state == FORWARDING_DRAFT || accepted != load_relaxed(&forwarding.accepted))
        forwarding_revoke();
}
