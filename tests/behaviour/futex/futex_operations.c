// Wake counts, bitsets, requeueing, FUTEX_WAKE_OP, timeouts and errors follow futex(2).
#include "harness.h"
#include <limits.h>
#include <linux/futex.h>

enum { THREAD_COUNT = 40 };
static int first_word, second_word, woken_count;

static long call_futex(int *word, int op, int value, const void *timeout, int *word2, int value3) {
    return syscall(SYS_futex, word, op | FUTEX_PRIVATE_FLAG, value, timeout, word2, value3);
}

static long wake_waiters(int *word, int count) {
    return call_futex(word, FUTEX_WAKE, count, NULL, NULL, 0);
}

static void wait_on_first_word(int i) {
    announce_blocking();
    CHECK_EQ(call_futex(&first_word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 1 << i % 4), 0);
    ADD(woken_count, 1);
}

static void expect_woken(int total) {
    WAIT_UNTIL(LOAD(woken_count) >= total);
    wait_until_blocked(0);
    CHECK_EQ(LOAD(woken_count), total);
}

static void check_wakes(void) {
    thread_group group = start_threads(THREAD_COUNT, wait_on_first_word);
    wait_until_parked(THREAD_COUNT);
    CHECK_EQ(call_futex(&first_word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, 1), 10);
    CHECK_EQ(wake_waiters(&first_word, 3), 3);
    expect_woken(13);

    CHECK_ERRNO(call_futex(&first_word, FUTEX_CMP_REQUEUE, 1, (void *)10, &second_word, 99),
                EAGAIN);
    CHECK_EQ(call_futex(&first_word, FUTEX_CMP_REQUEUE, 1, (void *)10, &second_word, 0), 1 + 10);
    CHECK_EQ(call_futex(&first_word, FUTEX_REQUEUE, 0, (void *)2, &second_word, 0), 2);
    expect_woken(14);

    int add_and_wake_if_zero = FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0);
    CHECK_EQ(
        call_futex(&first_word, FUTEX_WAKE_OP, 1, (void *)2, &second_word, add_and_wake_if_zero),
        1 + 2);
    CHECK_EQ(
        call_futex(&first_word, FUTEX_WAKE_OP, 1, (void *)2, &second_word, add_and_wake_if_zero),
        1);
    CHECK_EQ(second_word, 10);
    expect_woken(18);

    CHECK_EQ(wake_waiters(&second_word, INT_MAX), 10);
    CHECK_EQ(wake_waiters(&first_word, INT_MAX), 12);
    join_threads(group);
}

static void check_errors(int i) {
    struct timespec deadline = get_deadline(CLOCK_REALTIME, 2000);
    CHECK_ERRNO(
        call_futex(&first_word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &deadline, NULL, -1),
        ETIMEDOUT);
    CHECK_ERRNO(call_futex(&first_word, FUTEX_WAIT, 0, &(struct timespec){0, 0}, NULL, 0),
                ETIMEDOUT);
    CHECK_ERRNO(call_futex(&first_word, FUTEX_WAIT, 0, &(struct timespec){0, -1}, NULL, 0), EINVAL);
    CHECK_ERRNO(call_futex(&first_word, FUTEX_WAIT, 1, NULL, NULL, 0), EAGAIN);
    CHECK_ERRNO(call_futex(&first_word, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0), EINVAL);
    CHECK_ERRNO(call_futex((int *)((char *)&first_word + 1), FUTEX_WAIT, 0, NULL, NULL, 0), EINVAL);
    CHECK_ERRNO(call_futex(&first_word, 99, 0, NULL, NULL, 0), ENOSYS);
    CHECK_EQ(wake_waiters(&first_word, 1), 0);
}

int main(void) {
    check_wakes();
    run_in_thread(check_errors);
}
