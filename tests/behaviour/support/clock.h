// Reading clocks and waiting.
#pragma once
#include "check.h"
#include <sys/time.h>
#include <time.h>

static inline long read_clock_ms(clockid_t clock_id) {
    struct timespec value;
    CHECK_EQ(clock_gettime(clock_id, &value), 0);
    return value.tv_sec * 1000 + value.tv_nsec / 1000000;
}
static inline long get_time_ms(void) { return read_clock_ms(CLOCK_MONOTONIC); }

// The absolute time on `clock_id` that is `timeout_us` from now.
static inline struct timespec get_deadline(clockid_t clock_id, long timeout_us) {
    struct timespec value;
    clock_gettime(clock_id, &value);
    long ns = value.tv_nsec + timeout_us * 1000;
    value.tv_sec += ns / 1000000000;
    value.tv_nsec = ns % 1000000000;
    return value;
}

static inline void sleep_ms(long duration_ms) {
    struct timespec remaining = {duration_ms / 1000, duration_ms % 1000 * 1000000};
    while (nanosleep(&remaining, &remaining) && errno == EINTR) {
    }
}

// A wait that lasts this long is a hang, even on a loaded machine.
enum { HANG_TIMEOUT_MS = 15000 };

#define WAIT_UNTIL(condition, ...)                                                   \
    do {                                                                             \
        long deadline_ = get_time_ms() + HANG_TIMEOUT_MS;                            \
        while (!(condition)) {                                                       \
            if (get_time_ms() > deadline_)                                           \
                report_failure(__FILE__, __LINE__, #condition " before the timeout", \
                               " " __VA_ARGS__);                                     \
            sleep_ms(1);                                                             \
        }                                                                            \
    } while (0)
