/*
 * compensation.h: the monitor's tick, which keeps stuck threads from delaying the others.
 *
 * A carrier that has not switched between two ticks is stuck: in a system call, on a page fault,
 * or in code that makes no calls. If other work needs its slot, it loses it, and the kernel
 * schedules it from then on. Nothing is interrupted. surge.h covers many such threads in a row.
 *
 * Each pinned CPU-bound thread gets as much CPU as a whole slot does, however many threads share
 * that slot. So while there are such threads and the queues stay full, extra slots are opened.
 *
 * Ownership
 *   All state here, and each slot's `sample`, is the monitor's. What it reads of a carrier may be
 *   stale. That costs a needless spare at worst, since pool_release_slot checks the owner.
 *
 * Ordering
 *   The monitor sets `monitor_is_idle` and then scans for a busy slot. A carrier clears its `idle`
 *   and then reads that flag. So no slot is busy without a tick.
 */
#pragma once

#include "runtime/base/clock.h"

/* Ticks if a tick is due. Returns when the next one is, or NEVER if no slot is busy. */
nanos compensation_run_tick(nanos now);

/* While no carrier can be started: passes on the I/O of each group whose carriers are all pinned.
 */
void compensation_poll_unserved_groups(void);
