/* idle.h: what a carrier does when its queue is empty. group.h has the protocol with wakers. */
#pragma once

#include "runtime/sched/group.h"

/* Returns a thread to run, or nullptr once the carrier has lost its slot. */
struct thread *idle_find_work(struct carrier *self);

/* For a busy carrier: takes in due timers and ready descriptors. */
void sched_collect_ready_threads(struct carrier *self);

/* For one whose queue has just become empty. True if its slot's own poller has refilled it. */
bool sched_refill_from_slot_poller(struct carrier *self);
