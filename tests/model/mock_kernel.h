/* mock_kernel.h: as much of Linux as the scheduler needs. An unknown call fails the run. */
#pragma once

#include "tests/model/explorer.h"

/* Takes back all memory, and forgets all that PER_ACTIVATION marks, here as in the runtime. */
void mock_kernel_reset(void);

/* The time of day stands still, from zero, unless it is set. */
void set_time_of_day(nanos time);

/* What the monitor does between its iterations. */
void wait_for_monitor_notification(nanos deadline);

/* Two calls for kernel_call: one that only a kick ends, and one that ends once a bool is set. */
enum { CALL_UNTIL_KICKED = 400, CALL_UNTIL_SET };

/* Blocks the calling task until `is_done` returns true. False if a kick came first. */
bool wait_unless_kicked(bool (*is_done)(const void *), const void *argument);
