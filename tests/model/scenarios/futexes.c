/* A futex wait, against a wake, a timeout, a requeue and the growth of the table. */
#include "runtime/futex/wait_queue.h"
#include "tests/model/scenario.h"

#include <errno.h>
#include <linux/futex.h>

static PER_ACTIVATION uint32_t word, other_word;
static PER_ACTIVATION long waits_woken;

static long wait_until(struct thread *self, nanos deadline) {
    long result = futex_wait(self, &word, 0, FUTEX_BITSET_MATCH_ANY,
                             (struct deadline){deadline, CLOCK_MONOTONIC});
    waits_woken += !result;
    require(!self->futex.waiter.key);
    return result;
}

static void wait_for_change(struct thread *self) {
    long result = wait_until(self, NEVER);
    require(!result || result == -EAGAIN);
}

static void wait_with_timeout(struct thread *self) {
    long result = wait_until(self, deadline_after(MILLISECOND));
    require(!result || result == -EAGAIN || result == -ETIMEDOUT);
}

/* A wake that counts a waiter must be the reason why it returns, or another would miss its turn. */
static void wake_and_finish(uint32_t *which) {
    store_seq_cst(which, 1);
    long woken = futex_wake(which, 1, FUTEX_BITSET_MATCH_ANY);
    check_final_state();
    require(woken == waits_woken);
}

SCENARIO(futex_wait_against_wake, 5) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(wait_for_change);
    wake_and_finish(&word);
}

SCENARIO(futex_timeout_against_wake, 4) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(wait_with_timeout);
    wake_and_finish(&word);
}

SCENARIO(futex_timeout_against_requeue, 4) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(wait_with_timeout);
    futex_requeue(&word, &other_word, 0, 1, nullptr);
    wake_and_finish(&other_word);
}

/* The model's build starts the table at two buckets. */
static void grow_table(void *unused) { futex_reserve(3); }

SCENARIO(futex_wait_against_growth, 3) {
    start_runtime(1, WITHOUT_TICKS);
    explore_from_here();
    spawn_thread(wait_for_change);
    task_start(grow_table, nullptr);
    wake_and_finish(&word);
}
