/* observer.h: the trace hooks. With no recording on, it only keeps pin totals. */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/trace_hooks.h"

extern const struct trace_hooks observer_hooks;

/* At activation, after channel_open if there is a watcher. */
void observer_start(void);

/* On the monitor, in each iteration of its loop. Returns the time of the next call that it needs.
 */
nanos observer_run_maintenance(nanos now);
