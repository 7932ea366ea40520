/*
 * monitor_request.h: how the rest of the runtime reaches the monitor.
 *
 * The monitor is the one kernel thread that the program never changes by itself, so it starts
 * the carriers, and it does whatever must happen one at a time.
 *
 * Ownership
 *   A request is on its caller's stack. It is the monitor's from the push until `done` is set.
 *
 * Ordering
 *   A caller pushes and then notifies. The signal stays pending, so an iteration follows it.
 */
#pragma once

#include "runtime/sched/carrier.h"

extern struct carrier *monitor;

/* What wakes the monitor. Being a standard signal, it cannot fail for lack of queue space. */
constexpr int SIGNAL_NOTIFY = SIGSYS;

/* Makes the monitor run one more iteration. Safe in a signal handler. */
void monitor_notify(void);

/* Has the monitor call `task`, after it has routed the process's signals. Blocks the carrier. */
long monitor_call(long (*task)(void *), void *argument);

/* The monitor's side: takes the pending requests, to serve later in the iteration. */
struct monitor_request *monitor_take_requests(void);
void monitor_serve_requests(struct monitor_request *requests);

/* The monitor ticks only while some slot is busy. A carrier calls this when it stops idling. */
void monitor_resume_ticking(void);
extern bool monitor_is_idle;
