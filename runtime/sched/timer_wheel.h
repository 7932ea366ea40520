/*
 * timer_wheel.h: exact timers, added and removed in constant time.
 *
 * A deadline is a number in base 64. A timer sits at the level of the highest digit in which it
 * differs from the wheel's position, in the bucket that this digit names. So the first bucket of
 * the lowest level in use holds the earliest timer, and a timer moves at most once for each level.
 *
 * Not thread-safe, except that anyone may read `next`.
 */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/list.h"

constexpr int WHEEL_LEVELS = 9;
constexpr int WHEEL_BUCKETS = 64;

struct timer_bucket {
    struct list timers;
    nanos earliest; /* stays when that timer is removed, so it is only a lower bound */
};

struct timer {
    struct link link;
    nanos deadline;
    struct timer_bucket *bucket; /* nullptr unless it is in a wheel */
};

/* All zeroes is an empty wheel. */
struct timer_wheel {
    nanos next; /* see wheel_get_next_deadline */
    uint64_t position;
    uint64_t occupied[WHEEL_LEVELS];
    struct timer_bucket buckets[WHEEL_LEVELS * WHEEL_BUCKETS];
};

void wheel_add(struct timer_wheel *wheel, struct timer *timer, nanos deadline);
void wheel_remove(struct timer_wheel *wheel, struct timer *timer);

/* Moves every timer whose deadline has come to `due`. `now` may be stale. */
void wheel_expire(struct timer_wheel *wheel, nanos now, struct list *due);

/* Moves every timer to `due`, and leaves the position as it is. */
void wheel_expire_all(struct timer_wheel *wheel, struct list *due);

/* No timer is due before this. */
nanos wheel_get_next_deadline(const struct timer_wheel *wheel);
