#include "runtime/sched/cohort.h"

#include "runtime/sched/run_queue.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

constexpr int EPOCH_COUNT = 1000;

static nanos add_noise(nanos time) { return time * (nanos)(95 + random_below(11)) / 100; }

/* Returns the percentage of epochs that used cohorts. The costs with them are percentages too. */
static int run_epochs(struct cohort_tuner *tuner, nanos cpu_percent, nanos elapsed_percent) {
    int cohort_epochs = 0;
    for (int i = 0; i < EPOCH_COUNT; i++) {
        bool in_use = cohort_is_in_use(tuner);
        cohort_epochs += in_use;
        cohort_end_epoch(
            tuner, (struct epoch_cost){add_noise((in_use ? cpu_percent : 100) * MICROSECOND),
                                       add_noise((in_use ? elapsed_percent : 100) * MICROSECOND)});
    }
    return cohort_epochs * 100 / EPOCH_COUNT;
}

Test(cohort, follows_whichever_mode_is_cheaper) {
    struct cohort_tuner tuner = {};
    cr_assert_geq(run_epochs(&tuner, 80, 80), 90);
    cr_assert_leq(run_epochs(&tuner, 120, 120), 15);
    cr_assert_geq(run_epochs(&tuner, 80, 80), 85);
}

Test(cohort, saves_no_cpu_time_at_the_cost_of_throughput) {
    cr_assert_leq(run_epochs(&(struct cohort_tuner){}, 80, 120), 5);
}

static struct thread threads[2 * COHORT_SIZE];
static struct run_queue queue;

static void push_thread(unsigned index, enum queue_position position) {
    struct batch one = {};
    batch_push(&one, &threads[index]);
    run_queue_push(&queue, &one, position);
}

Test(cohort, goes_first_once_it_is_full) {
    for (unsigned i = 0; i < 2 * COHORT_SIZE; i++)
        push_thread(i, QUEUE_LAST);
    for (unsigned i = 0; i < COHORT_SIZE; i++) {
        cr_assert_eq(run_queue_pop(&queue), &threads[i]);
        push_thread(i, QUEUE_COHORT);
    }
    for (unsigned i = 0; i < 2 * COHORT_SIZE; i++)
        cr_assert_eq(run_queue_pop(&queue), &threads[i]);
    cr_assert_null(run_queue_pop(&queue));
}

Test(cohort, goes_on_when_released_or_alone) {
    push_thread(0, QUEUE_COHORT);
    push_thread(1, QUEUE_LAST);
    run_queue_release_cohort(&queue);
    cr_assert_eq(run_queue_pop(&queue), &threads[0]);
    push_thread(0, QUEUE_COHORT);
    cr_assert_eq(run_queue_pop(&queue), &threads[1]);
    cr_assert_eq(run_queue_pop(&queue), &threads[0]);
    cr_assert_eq(run_queue_length(&queue), 0);
}
