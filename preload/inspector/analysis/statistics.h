/* statistics.h: builds the status and metrics documents from the scheduler's counters. */
#pragma once

#include "preload/inspector/base/json.h"
#include "preload/inspector/transport/target.h"

/* `target` is active. */
[[nodiscard]] json_t *statistics_collect(const struct target *target);

/* The metrics that need no request. An active `target` counts as not responding. */
[[nodiscard]] json_t *statistics_create_metrics(const struct target *target);
/* Those, the fields of a status, pin totals and the histogram of scheduling delays. */
[[nodiscard]] json_t *statistics_collect_metrics(const struct target *target);
