#include "runtime/sched/timer_wheel.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

constexpr int TIMERS = 64;

static struct timer_wheel wheel;
static struct timer timers[TIMERS];

/* The plain model: each timer's deadline, or NEVER. */
static nanos model[TIMERS];

static void start_empty(void) {
    wheel = (struct timer_wheel){};
    for (int i = 0; i < TIMERS; i++)
        timers[i] = (struct timer){}, model[i] = NEVER;
}

TestSuite(timer_wheel, .init = start_empty);

/* Criterion's assertions are too slow for the inner loops. */
#define check(condition) \
    if (!(condition))    \
    cr_assert_fail("not true: %s", #condition)

static void add_timer(int index, nanos deadline) {
    wheel_add(&wheel, &timers[index], model[index] = deadline);
}

static nanos find_earliest(void) {
    nanos deadline = NEVER;
    for (int i = 0; i < TIMERS; i++)
        deadline = MIN(deadline, model[i]);
    return deadline;
}

static void expire_timers(nanos now) {
    struct list due = {};
    wheel_expire(&wheel, now, &due);
    list_for_each(struct timer, timer, &due) {
        check(model[timer - timers] <= now && !timer->bucket);
        model[timer - timers] = NEVER;
    }
    check(find_earliest() > now && wheel_get_next_deadline(&wheel) > now);
}

Test(timer_wheel, is_exact_to_the_nanosecond) {
    add_timer(0, SECOND + 1);
    add_timer(1, SECOND + 2);
    expire_timers(SECOND);
    cr_assert_eq(wheel_get_next_deadline(&wheel), SECOND + 1);
    expire_timers(SECOND + 1);
    cr_assert_eq(wheel_get_next_deadline(&wheel), SECOND + 2);
}

Test(timer_wheel, holds_the_first_and_the_last_moment) {
    add_timer(0, 0);
    add_timer(1, NEVER - 1);
    cr_assert_leq(wheel_get_next_deadline(&wheel), 1);
    expire_timers(1);
    expire_timers(NEVER - 2);
    expire_timers(NEVER - 1);
    cr_assert_eq(wheel_get_next_deadline(&wheel), NEVER);
}

/* Every order of magnitude is as likely as any other. */
static nanos get_random_duration(int max_bits) {
    return (nanos)random_below(1UL << random_below(max_bits));
}

static void apply_random_step(nanos *now, int duration_bits) {
    int index = (int)random_below(TIMERS);
    switch (random_below(8)) {
    case 0:
        expire_timers(*now += get_random_duration(duration_bits - 8));
        break;
    case 1: /* a carrier's idea of the time may be stale */
        expire_timers(MAX(*now - get_random_duration(duration_bits), 1));
        break;
    case 2:
        wheel_remove(&wheel, &timers[index]);
        model[index] = NEVER;
        break;
    default:
        if (model[index] == NEVER)
            add_timer(index,
                      MAX(*now + get_random_duration(duration_bits) - get_random_duration(16), 1));
    }
}

Test(timer_wheel, agrees_with_a_plain_model) {
    for (int duration_bits = 16; duration_bits < 58; duration_bits++) {
        nanos now = 1 + get_random_duration(60);
        start_empty();
        for (int step = 0; step < 5000; step++) {
            apply_random_step(&now, duration_bits);
            check(wheel_get_next_deadline(&wheel) <= find_earliest());
            check((wheel_get_next_deadline(&wheel) == NEVER) == (find_earliest() == NEVER));
        }
    }
}

Test(timer_wheel, a_sleeper_that_follows_it_wakes_once_for_each_timer) {
    for (int i = 0; i < TIMERS; i++)
        add_timer(i, SECOND + get_random_duration(50));
    int wakes = 0;
    for (; wheel_get_next_deadline(&wheel) != NEVER; wakes++)
        expire_timers(wheel_get_next_deadline(&wheel));
    cr_assert(find_earliest() == NEVER && wakes <= TIMERS);
}
