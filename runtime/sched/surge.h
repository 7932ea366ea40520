/*
 * surge.h: compensation that grows as fast as the need for it.
 *
 * Taking a slot uncovers one stuck thread in each few ticks, and a queue may hold hundreds. So
 * with each slot that it takes, the monitor also starts a queued thread on a carrier without a
 * slot. So it does when the pool grows because threads pin themselves. If that thread is
 * stuck too, it starts several more. A queue of stuck threads thus empties
 * in logarithmic time, and the first threads that park or exit end the surge.
 *
 * Only a thread that has begun to run counts, so a lack of CPUs alone does not feed a surge.
 */
#pragma once

#include "runtime/sched/slot.h"

/* The monitor's. The first is for a slot that it has just taken. */
void surge_begin(struct slot_group *group);
/* Returns when it is next due. */
nanos surge_run_maintenance(nanos now);
/* Whether a surge has recently found a stuck thread. */
bool surge_is_confirmed(nanos now);

/* For a carrier with ASSIGNED_SURGE. Returns nullptr if the group's queues are empty by now. */
struct thread *surge_take_thread(struct carrier *self);
/* When that thread has left the carrier. */
void surge_end_sampling(struct carrier *self);
