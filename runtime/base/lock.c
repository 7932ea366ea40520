#include "runtime/base/lock.h"

#include "runtime/base/kernel.h"

#include <limits.h>
#include <linux/futex.h>

constexpr int ROUNDS_BEFORE_SLEEP = 400;

void spin_once(unsigned *rounds) {
    if (++*rounds < ROUNDS_BEFORE_SLEEP)
        machine_pause();
    else
        clock_sleep(MICROSECOND);
}

NOINLINE void lock_wait_until_released(struct lock *lock) {
    for (unsigned rounds = 0; load_seq_cst(&lock->held);)
        spin_once(&rounds);
}

bool kernel_futex_wait(unsigned *word, unsigned value, nanos deadline) {
    struct timespec until = timespec_from(deadline);
    return kernel(futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
                  deadline == NEVER ? nullptr : &until, 0, FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT;
}

COLD void kernel_futex_wake(unsigned *word) { kernel(futex, word, FUTEX_WAKE_PRIVATE, INT_MAX); }
