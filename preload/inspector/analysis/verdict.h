/*
 * verdict.h: the first sentence of a report.
 *
 * A report sees one run, and counts of parks and pins do not predict how that run compares with one
 * on kernel threads. So it names a gain or a loss only where there can be no gain.
 */
#pragma once

#include "preload/inspector/base/json.h"

/* `report` has every field but the verdict. The caller frees the result. */
[[nodiscard]] char *format_verdict(const json_t *report);
