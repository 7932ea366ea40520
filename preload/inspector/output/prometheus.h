/* prometheus.h: metrics documents in Prometheus's text format. */
#pragma once

#include "preload/inspector/base/json.h"

/* `processes` is an array of documents from statistics_collect_metrics. */
void prometheus_print(FILE *out, const json_t *processes);
