/* report.h: builds the report document for a whole run, or for an interval. */
#pragma once

#include "preload/inspector/base/json.h"
#include "preload/inspector/transport/target.h"
#include "runtime/trace/protocol.h"

/* Call it after pins_end_all. */
[[nodiscard]] json_t *report_create(int pid, const struct channel *channel);

/* Observes the active `target` for parameters.duration. */
[[nodiscard]] json_t *report_collect(const struct target *target,
                                     struct request_parameters parameters);

/* For a process that skipped activation because of `reason`. */
[[nodiscard]] json_t *report_create_inactive(int pid, const char *reason);
