/*
 * recorder.h: subscribes to the events that a report, a trace or a session needs.
 *
 * It runs in the middle of parks and switches, so all it does is count and store.
 *
 * Ownership
 *   trace.parks       only that carrier
 *   report counters   any carrier, by atomic operations
 *   the event ring    an event reserves its index atomically, and is read after the process stops
 *   a thread's trace  its waker until it is queued, then the carrier that mounts it
 *
 * Ordering
 *   The release of `timing_since` publishes the histogram to the acquire in each event.
 */
#pragma once

#include "runtime/trace/protocol.h"

/* At activation. Fills the channel with the counters for a `report`, and events for a `trace`. */
void recorder_start(bool report, bool trace);
/* Stops writing to the channel. */
void recorder_stop(void);

/* Also updates `counters`, until it is called with nullptr. They must never be unmapped. */
void recorder_set_session_counters(struct report_counters *counters);

/* Counts a call that was intercepted by the trap. True if it is the first from `address`. */
bool recorder_count_trap(uintptr_t address, long number);

/* Between these two, times how long runnable threads wait for a carrier. Users may overlap. */
void recorder_start_delay_timing(void);
void recorder_stop_delay_timing(void);
/* Copies all delays that were timed since activation. */
void recorder_get_delays(struct delay_histogram *histogram);
