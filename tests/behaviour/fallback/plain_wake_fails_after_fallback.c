// After a fallback, FUTEX_WAKE fails on a priority-inheritance lock only while that has a waiter.
//
// may print: using kernel threads
#include "harness.h"
#include <linux/futex.h>

static uint32_t lock;

static long call_futex(int operation) {
    return syscall(SYS_futex, &lock, operation, 1, nullptr, nullptr, FUTEX_BITSET_MATCH_ANY);
}

static void lock_and_unlock(int index) {
    CHECK_EQ(call_futex(FUTEX_LOCK_PI_PRIVATE), 0);
    CHECK_EQ(call_futex(FUTEX_UNLOCK_PI_PRIVATE), 0);
}

int main(void) {
    thread_group idle = start_idle_threads(1);
    pkey_alloc(0, 0); // whether it gets one does not matter
    CHECK_EQ(call_futex(FUTEX_LOCK_PI_PRIVATE), 0);
    CHECK_EQ(call_futex(FUTEX_WAKE_PRIVATE), 0);

    thread_group waiter = start_threads(1, lock_and_unlock);
    WAIT_UNTIL(call_futex(FUTEX_WAKE_PRIVATE) == -1 && errno == EINVAL);
    WAIT_UNTIL(call_futex(FUTEX_WAKE_BITSET_PRIVATE) == -1 && errno == EINVAL);
    CHECK_EQ(call_futex(FUTEX_WAKE), 0); // a shared futex has another key

    CHECK_EQ(call_futex(FUTEX_UNLOCK_PI_PRIVATE), 0);
    join_threads(waiter);
    CHECK_EQ(call_futex(FUTEX_WAKE_PRIVATE), 0);
    stop_idle_threads(idle);
}
