/* pins.h: tracks each pin from its start to its end, and aggregates pins by site and by stack. */
#pragma once

#include "preload/inspector/base/json.h"
#include "preload/inspector/transport/messages.h"

/* What a pin has lasted before `start_time` is not counted. */
void pins_initialize(nanos start_time);

/* Takes the starts and ends of pins and the modules of process `pid`. Ignores other messages. */
void pins_handle_message(int pid, const struct message *message);

/* Prints a trace for each open pin that has lasted a second, since it may never end. */
void pins_trace_ongoing(nanos now);

/* Ends the open pins, and prints the repeat count of each traced stack. */
void pins_end_all(nanos now);

/* A new array of the sites, in descending order of total time. */
[[nodiscard]] json_t *pins_rank_sites(void);
