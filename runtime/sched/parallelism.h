/* parallelism.h: how many slots are open, by the affinity mask, the CPU quota and the settings. */
#pragma once

#include "runtime/base/clock.h"

/* By the calling kernel thread's affinity mask. */
unsigned parallelism_get_usable(void);

/* The monitor's, while some slot is busy: once a second, applies any change of mask or quota. */
void parallelism_follow_limits(nanos now);
