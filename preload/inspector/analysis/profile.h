/* profile.h: builds the profile document: CPU time and waiting time, by thread and stack. */
#pragma once

#include "preload/inspector/base/json.h"
#include "preload/inspector/transport/target.h"
#include "runtime/base/clock.h"

/* Samples the active `target` for `duration`. With `by_name`, threads of one name are merged. */
[[nodiscard]] json_t *profile_collect(const struct target *target, nanos duration, bool by_name);
