/* pin_trace.h: prints the traces of VTSHIM_TRACE_PINNED on stderr. */
#pragma once

#include "preload/inspector/base/json.h"
#include "runtime/base/settings.h"

void pin_trace_configure(int pid, enum pin_trace_style style, bool as_json);

bool pin_trace_includes_stacks(void);

void pin_trace_print_first(json_t *details, double length_ms, bool is_ongoing);
void pin_trace_print_repeats(json_t *aggregate);
