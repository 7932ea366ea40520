/* statistics.h: the runtime's counters, gathered without locks. */
#pragma once

#include "runtime/trace/protocol.h"

void statistics_collect_totals(struct totals *totals);

/* Sets all but the delays in `thread_statistics`, which starts out zero. It visits every thread. */
void statistics_count_threads(struct thread_statistics *thread_statistics);
