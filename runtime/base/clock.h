/* clock.h: time in nanoseconds. A deadline is on CLOCK_MONOTONIC unless it says otherwise. */
#pragma once

#include "runtime/base/common.h"

#include <sys/time.h>
#include <time.h>

typedef int64_t nanos;

constexpr nanos MICROSECOND = 1'000;
constexpr nanos MILLISECOND = 1'000'000;
constexpr nanos SECOND = 1'000'000'000;
constexpr nanos NEVER = INT64_MAX;

nanos clock_read(clockid_t clock);
static inline nanos clock_now(void) { return clock_read(CLOCK_MONOTONIC); }

/* The clock that counts a kernel thread's CPU time. */
static inline clockid_t clock_id_for_task(int tid) { return (clockid_t)(~(unsigned)tid << 3 | 6); }

static inline nanos nanos_add(nanos a, nanos b) {
    nanos sum;
    return ckd_add(&sum, a, b) ? NEVER : sum;
}

static inline nanos nanos_from(struct timespec time) {
    return time.tv_sec >= NEVER / SECOND ? NEVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline nanos nanos_from_timeval(struct timeval time) {
    return nanos_from((struct timespec){time.tv_sec, time.tv_usec * MICROSECOND});
}

static inline struct timespec timespec_from(nanos time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

static inline nanos deadline_after(nanos timeout) {
    return timeout == NEVER ? NEVER : nanos_add(clock_now(), timeout);
}

static inline nanos time_until(nanos deadline) {
    return deadline == NEVER ? NEVER : MAX(deadline - clock_now(), 0);
}

/* Blocks the kernel thread. */
void clock_sleep(nanos timeout);
