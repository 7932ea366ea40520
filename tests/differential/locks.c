// Scenarios of locks and timeouts. The sums that the locks guard are the same in any order, but are
// wrong if two threads are ever in a critical section together.
#include "workload.h"

static void add_under_mutex(struct role *role) {
    struct workload *workload = role->scenario->workload;
    unsigned i = role->scenario->variant % MUTEX_COUNT,
             round_count = 1 + get_random(&role->random_state, 6);
    for (unsigned round = 0; round < round_count; round++) {
        CHECK_EQ(pthread_mutex_lock(&workload->mutexes[i]), 0);
        long before = workload->mutex_sums[i];
        delay_randomly(role);
        workload->mutex_sums[i] = before + get_random(&role->random_state, 1000);
        CHECK_EQ(pthread_mutex_unlock(&workload->mutexes[i]), 0);
    }
    record_outcome(role, "%u rounds of mutex %u", round_count, i);
}

static void update_under_write_lock(struct role *role) {
    struct workload *workload = role->scenario->workload;
    CHECK_EQ(pthread_rwlock_wrlock(&workload->rwlock), 0);
    long value = workload->rwlock_sums[0] += get_random(&role->random_state, 1000);
    delay_randomly(role);
    workload->rwlock_sums[1] = value;
    record_outcome(role, "unlock returned %d", pthread_rwlock_unlock(&workload->rwlock));
}

static void compare_under_read_lock(struct role *role) {
    struct workload *workload = role->scenario->workload;
    CHECK_EQ(pthread_rwlock_rdlock(&workload->rwlock), 0);
    long first = workload->rwlock_sums[0];
    delay_randomly(role);
    record_outcome(role, "the sums differ by %ld", workload->rwlock_sums[1] - first);
    CHECK_EQ(pthread_rwlock_unlock(&workload->rwlock), 0);
}

// The primary increments even values, and the secondary odd ones.
static void increment_alternately(struct role *role) {
    struct scenario *scenario = role->scenario;
    int parity = role == &scenario->secondary;
    for (unsigned round = 0; round <= scenario->variant % 8; round++) {
        // Short timeouts race with the wake-ups.
        long timeout_us = get_random(&role->random_state, 200);
        pthread_mutex_lock(&scenario->mutex);
        while (scenario->value % 2 != parity) {
            struct timespec deadline = get_deadline(CLOCK_REALTIME, timeout_us);
            if (timeout_us < 100)
                pthread_cond_wait(&scenario->changed, &scenario->mutex);
            else
                pthread_cond_timedwait(&scenario->changed, &scenario->mutex, &deadline);
        }
        scenario->value += 1 + 2 * get_random(&role->random_state, 100);
        record_outcome(role, "reached %d", scenario->value);
        pthread_mutex_unlock(&scenario->mutex);
        delay_randomly(role);
        pthread_cond_signal(&scenario->changed);
    }
}

static void wait_for_timeout(struct role *role) {
    unsigned choice = get_random(&role->random_state, 4);
    struct timespec duration = {0, 1000L * get_random(&role->random_state, 500)};
    struct timespec deadline = get_deadline(CLOCK_MONOTONIC, duration.tv_nsec / 1000);
    sigset_t empty_set = {0};
    int result = 0;
    if (choice == 0)
        result = nanosleep(&duration, NULL);
    if (choice == 1)
        result = ppoll(NULL, 0, &duration, NULL);
    if (choice == 2)
        result = sem_clockwait(&role->scenario->primary_ready, CLOCK_MONOTONIC, &deadline);
    if (choice == 3)
        result = sigtimedwait(&empty_set, NULL, &duration);
    int error = result < 0 ? errno : 0;
    struct timespec now = get_deadline(CLOCK_MONOTONIC, 0);
    int is_early = (now.tv_sec - deadline.tv_sec) * 1000000000 + now.tv_nsec < deadline.tv_nsec;
    record_outcome(role, "call %u set errno %d%s", choice, error, is_early ? ", early" : "");
}

const struct scenario_type mutex_scenario = {"mutex", add_under_mutex, add_under_mutex};
const struct scenario_type rwlock_scenario = {"rwlock", update_under_write_lock,
                                              compare_under_read_lock};
const struct scenario_type condition_scenario = {"condition", increment_alternately,
                                                 increment_alternately};
const struct scenario_type timeout_scenario = {"timeout", wait_for_timeout, NULL};
