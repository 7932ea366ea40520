/*
 * forwarding_state.h: lets another process's tgkill reach main.
 *
 * Such a signal waits in the leader's own queue, which no other kernel thread can read. But a
 * leader that unblocks a signal gets the process's instances too, and two readers of that queue
 * would reorder it. So the leader *forwards* the signals that main accepts, and the monitor does
 * not wait for them meanwhile. The first to arrive is left for the monitor, and ends the
 * forwarding. So does a change of main's mask. Forwarding starts at most every 10 ms, which bounds
 * both its cost and a signal's delay, and needs no tick while it is open.
 *
 * from     to       by       when
 * NONE     DRAFT    monitor  before it reads main's mask
 * DRAFT    OFFERED  monitor  it has, and is about to kick the leader
 * OFFERED  OPEN     leader   the kick's handler returns, with the signals unblocked
 * OPEN     NONE     leader   it has blocked them, and published any that it caught
 * DRAFT    NONE     a thread main's mask has changed, or it has sent a forwarded signal
 * OFFERED  NONE     either   the same, or the leader has not answered
 *
 * Invariants
 *   The leader unblocks only what main accepts, so the kernel's default actions are right.
 *   The leader never catches a signal that the process was sent before the last revocation.
 *
 * Ordering
 *   Main writes its mask and then reads the state. The monitor writes DRAFT and then reads the
 *   mask. So forwarding for an old mask is always revoked.
 */
#pragma once

#include "runtime/sched/registry.h"

enum forwarding_state { FORWARDING_NONE, FORWARDING_DRAFT, FORWARDING_OFFERED, FORWARDING_OPEN };

extern struct forwarding {
    enum forwarding_state state;
    signal_set accepted, signals; /* main's, and the part forwarded; written only in DRAFT */
} forwarding;

static inline struct carrier *get_leader(void) {
    return get_main_thread()->sched.dedicated_carrier;
}

signal_set forwarding_get_signals(void);

/* False if the state is OPEN. */
bool forwarding_withdraw_offer(void);

/* Once this has returned, the monitor has whatever the leader caught. Any thread may call it. */
void forwarding_revoke(void);

/* Main's side. */
void forwarding_follow_mask(const struct thread *main);

/* In our handler, on any carrier. `blocked` is the mask that it will return to. */
void forwarding_close(signal_set *blocked);
void forwarding_open(signal_set *blocked);

/* Outside it: carrier_block_signals, for a carrier that may be the leader. */
void signal_mask_carrier(signal_set blocked);
