/* chrome_trace.h: writes the recorded events in Chrome's trace format, which Perfetto opens. */
#pragma once

#include "runtime/trace/protocol.h"

#include <stdio.h>

void chrome_trace_print(FILE *out, int pid, const struct channel *channel);
