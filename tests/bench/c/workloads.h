/* workloads.h: what `threads` can run. The table in threads.c describes each. */
#pragma once

#include "harness.h"

/* switching.c: all thread operations, where vtshim should win. */
workload_fn time_create_join, time_create_batch, time_handoff, time_ring, time_queue,
    time_locked_queue;
workload_fn time_parallel_create_join, time_parallel_handoff;

/* busy.c: work that vtshim cannot speed up, and must not slow down. */
workload_fn time_compute, time_contended_mutex, time_open_read_close, time_fdatasync, time_malloc;
