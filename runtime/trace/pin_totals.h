/*
 * pin_totals.h: what is always recorded about pins, for a snapshot that may be requested later.
 *
 * A pin is counted when its carrier gives up the slot. Pinned time is an estimate: the monitor
 * charges the time since its previous sample to whatever pins each carrier.
 *
 * Ordering
 *   A call's timestamp is written before its serial, whose release pairs with the acquire in
 *   pin_totals_get_call_timestamp. A reader may get a later call's time, never an earlier one's.
 */
#pragma once

#include "runtime/trace/message_sink.h"

/* At activation. If there is no memory, nothing is counted. */
void pin_totals_start(void);

/* `call` is -1 if the thread with this `id` is not in a system call. */
void pin_totals_count(int id, long call);

/* On the monitor. Returns when to sample again. */
nanos pin_totals_sample(nanos now);

/* A time at which the carrier's present call had already begun, or NEVER. */
nanos pin_totals_get_call_timestamp(const struct carrier *carrier);

/* Sends a struct pin_total for each reason that has occurred. */
void pin_totals_send(struct message_sink *sink);
