#include "runtime/sched/timer_wheel.h"

#include "runtime/base/atomic.h"

/* The lowest bits of a deadline, 4 µs, choose no bucket. */
constexpr int IGNORED_BITS = 12;
constexpr int DIGIT_BITS = 6;

static struct timer_bucket *find_first_bucket(struct timer_wheel *wheel) {
    for (int level = 0; level < WHEEL_LEVELS; level++)
        if (wheel->occupied[level])
            return &wheel->buckets[level * WHEEL_BUCKETS + __builtin_ctzl(wheel->occupied[level])];
    return nullptr;
}

static void publish_next(struct timer_wheel *wheel) {
    struct timer_bucket *first = find_first_bucket(wheel);
    store_relaxed(&wheel->next, first ? MAX(first->earliest, 1) : 0);
}

nanos wheel_get_next_deadline(const struct timer_wheel *wheel) {
    return load_relaxed(&wheel->next) ?: NEVER;
}

static void insert_timer(struct timer_wheel *wheel, struct timer *timer) {
    uint64_t tick = MAX((uint64_t)timer->deadline >> IGNORED_BITS, wheel->position);
    int level = (63 - __builtin_clzl((tick ^ wheel->position) | 1)) / DIGIT_BITS;
    int digit = (int)(tick >> level * DIGIT_BITS) & (WHEEL_BUCKETS - 1);
    struct timer_bucket *bucket = &wheel->buckets[level * WHEEL_BUCKETS + digit];
    if (!bucket->timers.first || timer->deadline < bucket->earliest)
        bucket->earliest = timer->deadline;
    wheel->occupied[level] |= 1UL << digit;
    list_append(&bucket->timers, &timer->link);
    timer->bucket = bucket;
}

static void mark_empty(struct timer_wheel *wheel, struct timer_bucket *bucket) {
    size_t index = bucket - wheel->buckets;
    wheel->occupied[index / WHEEL_BUCKETS] &= ~(1UL << index % WHEEL_BUCKETS);
}

void wheel_add(struct timer_wheel *wheel, struct timer *timer, nanos deadline) {
    timer->deadline = deadline;
    insert_timer(wheel, timer);
    if (deadline < wheel_get_next_deadline(wheel))
        publish_next(wheel);
}

void wheel_remove(struct timer_wheel *wheel, struct timer *timer) {
    struct timer_bucket *bucket = timer->bucket;
    if (!bucket)
        return;
    timer->bucket = nullptr;
    list_remove(&bucket->timers, &timer->link);
    if (!bucket->timers.first) {
        mark_empty(wheel, bucket);
        publish_next(wheel);
    }
}

/* The position may move anywhere inside the first bucket without misplacing the others. */
static void advance_within(struct timer_wheel *wheel, struct timer_bucket *first, nanos now) {
    size_t index = first - wheel->buckets;
    size_t shift = index / WHEEL_BUCKETS * DIGIT_BITS;
    uint64_t start = round_down(wheel->position, (uint64_t)WHEEL_BUCKETS << shift) |
                     index % WHEEL_BUCKETS << shift;
    uint64_t last = start + (1UL << shift) - 1;
    wheel->position = MAX(wheel->position, MIN((uint64_t)now >> IGNORED_BITS, last));
}

void wheel_expire(struct timer_wheel *wheel, nanos now, struct list *due) {
    for (struct timer_bucket *first;
         (first = find_first_bucket(wheel)) && first->earliest <= now;) {
        struct list timers = first->timers;
        first->timers = (struct list){nullptr, nullptr};
        mark_empty(wheel, first);
        advance_within(wheel, first, now);
        list_for_each(struct timer, timer, &timers) {
            timer->bucket = nullptr;
            if (timer->deadline <= now)
                list_append(due, &timer->link);
            else
                insert_timer(wheel, timer);
        }
    }
    publish_next(wheel);
}

void wheel_expire_all(struct timer_wheel *wheel, struct list *due) {
    uint64_t position = wheel->position;
    wheel_expire(wheel, NEVER, due);
    wheel->position = position;
}
