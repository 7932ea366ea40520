/*
 * arrival.h: signals for the process that the trap handler has caught on a carrier.
 *
 * The handler may have interrupted the holder of any lock, so it leaves such a signal in a slot,
 * of which each number has one. The monitor or a thread then moves it to the process's queue.
 *
 * Ordering
 *   Whoever claims a number's bit fills in its slot, and then publishes it. The reader, which
 *   holds the process queue's lock, copies the slot and then frees the claim.
 */
#pragma once

#include "runtime/signal/action.h"

/* False if the signal went back to the kernel, because its slot is occupied. */
bool signal_store_arrival(const siginfo_t *info, int preferred_id);

signal_set signals_get_arrived(void);
[[nodiscard]] bool signal_take_arrival(signal_set among, siginfo_t *info, int *preferred_id);
