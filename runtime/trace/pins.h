/*
 * pins.h: finds and times pins by sampling the carriers, so that threads pay nothing for it.
 *
 * A pin is an interval in which a thread keeps its carrier for one reason: one system call, work on
 * the CPU, or being bound.
 *
 * Invariants
 *   An interval is timed from its start, if the carrier noted that, or else from a clock reading
 *   taken after it was first seen. So it has lasted at least that long, and no false pin is sent.
 *   A sample is due when the time so measured would reach the threshold. A pin is missed only if it
 *   ends within what went uncounted, which is at most one period.
 *   A pin that was sent is followed by its end.
 *
 * Ownership
 *   A sampler, and trace.pins[owner] of every carrier, have one user at a time.
 */
#pragma once

#include "runtime/trace/message_sink.h"

struct pin_sampler {
    /* The monitor samples for a watcher, and a session for `vtshim report`. */
    enum : uint8_t { SAMPLER_OF_MONITOR, SAMPLER_OF_SESSION } owner;
    nanos threshold;
    struct message_sink *sink;
    struct report_counters *counters;
    nanos last_sample_time;
};

/* Sends pins to the sampler's sink. Returns when to sample again. */
nanos pins_sample_carriers(struct pin_sampler *sampler, nanos now);

/* Ends every pin at `now`, so that the sampler's next user starts afresh. */
void pins_stop_sampling(struct pin_sampler *sampler, nanos now);
