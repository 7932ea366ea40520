#include "runtime/sched/thread.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

static struct thread thread;

static sigjmp_buf recovery_point;
static void recover_from_abort(int number) { siglongjmp(recovery_point, 1); }

/* The fatal message for the transition, or the empty string. */
static const char *get_transition_error(enum thread_state from, enum thread_state to) {
    signal(SIGILL, recover_from_abort);
    capture_stderr();
    thread.sched.state = from;
    if (!sigsetjmp(recovery_point, true))
        thread_set_state(&thread, to);
    return get_captured_stderr();
}

Test(thread, makes_the_documented_transitions_and_dies_of_any_other) {
    static const char *const successors[STATES] = {
        [NEW] = " new runnable ", /* a record may be given back unused */
        [RUNNABLE] = " running pinned ",
        [RUNNING] = " running pinned parking yielding done ",
        [PINNED] = " running pinned parking yielding done ",
        [PARKING] = " parked ",
        [PARKED] = " runnable ",
        [YIELDING] = " runnable ",
        [DONE] = " new ",
    };
    for (enum thread_state from = 0; from < STATES; from++)
        for (enum thread_state to = 0; to < STATES; to++) {
            char word[16], message[100];
            snprintf(word, sizeof word, " %s ", thread_state_names[to]);
            snprintf(message, sizeof message,
                     "vtshim: internal error: a thread went from %s to %s\n",
                     thread_state_names[from], thread_state_names[to]);
            bool allowed = strstr(successors[from], word);
            const char *objection = get_transition_error(from, to);
            cr_assert_str_eq(objection, allowed ? "" : message);
            cr_assert_eq(thread.sched.state, allowed ? to : from);
        }
}

Test(thread, keeps_one_permit_however_many_it_is_given) {
    struct batch woken = {};
    thread.sched.state = RUNNING;
    thread_unpark(&thread, &woken);
    thread_unpark(&thread, &woken);
    cr_assert(!woken.count && thread.sched.state == RUNNING);
    cr_assert(thread_take_permit(&thread));
    cr_assert_not(thread_take_permit(&thread));
}

Test(thread, stays_parked_until_it_is_unparked) {
    struct batch woken = {};
    thread.sched.state = PARKING;
    thread_finish_parking(&thread, &woken);
    cr_assert(!woken.count && thread.sched.state == PARKED);
    thread_unpark(&thread, &woken);
    cr_assert(woken.first == &thread && thread.sched.state == RUNNABLE);
    cr_assert_not(thread_take_permit(&thread));
}

constexpr int ROUNDS = 20000;
constexpr int MOST_DELAY = 200;
static uint8_t delays[2][ROUNDS];
static unsigned arrivals, wakers_claims;

/* Both sides pass it together, for the `count`th time. */
static void wait_at_barrier(unsigned count) {
    fetch_add(&arrivals, 1);
    for (unsigned rounds = 0; load_acquire(&arrivals) < 2 * count;)
        spin_once(&rounds);
}

static void run_race(int side, int round, void (*half)(struct thread *, struct batch *),
                     unsigned *claims) {
    struct batch woken = {};
    wait_at_barrier(2 * round + 1);
    for (volatile int left = delays[side][round]; left; left--) {
    }
    half(&thread, &woken);
    *claims += woken.count;
    wait_at_barrier(2 * round + 2);
}

static void *wake_each_round(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        run_race(0, round, thread_unpark, &wakers_claims);
    return nullptr;
}

/* Unlike the model, this meets the real CPU's store buffers. */
Test(thread, park_against_unpark_has_exactly_one_winner) {
    pthread_t waker;
    unsigned carriers_claims = 0;
    for (int i = 0; i < 2 * ROUNDS; i++)
        delays[i % 2][i / 2] = random_below(MOST_DELAY);
    pthread_create(&waker, nullptr, wake_each_round, nullptr);
    for (int round = 0; round < ROUNDS; round++) {
        unsigned claims_before = carriers_claims;
        thread.sched.state = PARKING;
        run_race(1, round, thread_finish_parking, &carriers_claims);
        bool permitted = thread_take_permit(&thread); /* only a waker may claim without one */
        if (thread.sched.state != RUNNABLE || (carriers_claims != claims_before && !permitted))
            cr_assert_fail("the wake-up of round %d was lost", round);
    }
    pthread_join(waker, nullptr);
    cr_assert_eq(carriers_claims + wakers_claims, ROUNDS);
}
