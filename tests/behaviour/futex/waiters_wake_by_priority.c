// Futex waiters are woken by descending real-time priority, and in order of arrival within one
// priority. A requeue keeps that order.
#include "harness.h"
#include <linux/futex.h>

static const int priorities[] = {0, 2, 5, 0, 2, 1}, expected_order[] = {2, 1, 4, 5, 0, 3};
static int first_word, second_word, last_woken;

static long requeue_waiters(int *from, int *to) {
    return syscall(SYS_futex, from, FUTEX_REQUEUE_PRIVATE, 0, 100L, to);
}

static void *wait_and_record(void *index) {
    int *word = (intptr_t)index % 2 ? &second_word : &first_word;
    struct sched_param parameters = {priorities[(intptr_t)index]};
    if (parameters.sched_priority && pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters))
        SKIP("SCHED_FIFO is not permitted");
    CHECK_EQ(syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL), 0);
    STORE(last_woken, (int)(intptr_t)index);
    return NULL;
}

int main(void) {
    pthread_t threads[ARRAY_SIZE(priorities)];
    for (intptr_t i = 0; i < ARRAY_SIZE(threads); i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, wait_and_record, (void *)i), 0);
        WAIT_UNTIL(i % 2 ? requeue_waiters(&second_word, &first_word) == 1
                         : requeue_waiters(&first_word, &first_word) == i + 1);
    }
    for (int i = 0; i < ARRAY_SIZE(threads); i++) {
        STORE(last_woken, -1);
        CHECK_EQ(syscall(SYS_futex, &first_word, FUTEX_WAKE_PRIVATE, 1), 1);
        WAIT_UNTIL(LOAD(last_woken) >= 0);
        CHECK_EQ(LOAD(last_woken), expected_order[i]);
        CHECK_EQ(pthread_join(threads[expected_order[i]], NULL), 0);
    }
}
