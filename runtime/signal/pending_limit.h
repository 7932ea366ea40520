/*
 * pending_limit.h: RLIMIT_SIGPENDING.
 *
 * The kernel's count lacks the signals in our queues, and ours lacks its signals and timers. So a
 * limit that a program could well reach is left to the kernel, by a fallback: before the program
 * sets it or, if it is older than the activation, before the program sends itself a signal.
 */
#pragma once

#include "runtime/base/kernel.h"

#include <sys/resource.h>

constexpr char SIGNAL_LIMIT_REASON[] = "the program has a low limit on pending signals";

static inline bool is_low_signal_limit(rlim_t limit) { return limit < 1024; }

static inline rlim_t read_signal_limit(void) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    kernel(prlimit64, 0, RLIMIT_SIGPENDING, nullptr, &limit);
    return limit.rlim_cur;
}
