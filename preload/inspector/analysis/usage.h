/* usage.h: builds the document of `vtshim top`: threads by their CPU time in an interval. */
#pragma once

#include "preload/inspector/base/json.h"
#include "preload/inspector/transport/target.h"
#include "runtime/base/clock.h"

/*
 * `target` is active, and chooses the `interval` if that is zero. The document lists at most
 * `limit` threads, or names if `by_name`.
 */
[[nodiscard]] json_t *usage_collect(const struct target *target, nanos interval, size_t limit,
                                    bool by_name);
