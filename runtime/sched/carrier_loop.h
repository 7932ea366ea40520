/*
 * carrier_loop.h: what a carrier does on its own stack, between threads.
 *
 * A pool carrier takes a slot and serves it until it loses it. A dedicated carrier waits for its
 * owner thread. Only the carrier itself runs these, but for dedicated_carrier_stop, which anyone
 * may call.
 */
#pragma once

#include "runtime/sched/carrier.h"

/* Starts the scheduler and the pool. Returns the caller as main, on the leader, or nullptr. */
struct thread *carrier_loops_start(unsigned parallelism, unsigned group_size);

/* The loop of a dedicated carrier: the argument for carrier_spawn. */
void dedicated_carrier_run(struct carrier *self);
/* One iteration: runs the owner thread, or sleeps until `deadline`. False once it must stop. */
bool dedicated_carrier_run_once(struct carrier *self, nanos deadline);
void dedicated_carrier_stop(struct carrier *dedicated_carrier);
