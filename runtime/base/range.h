/* range.h: addresses from `start` up to, but not including, `end`. */
#pragma once

#include "runtime/base/common.h"

struct range {
    uintptr_t start, end;
};

static inline bool range_contains(struct range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}
