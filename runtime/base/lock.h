/*
 * lock.h: ways for one kernel thread to wait for another. None of them parks.
 *
 * A lock guards a few dozen instructions, and is never held across a park. Its holder may lose
 * the CPU, so a waiter that has spun for long goes to sleep.
 */
#pragma once

#include "runtime/base/atomic.h"
#include "runtime/base/clock.h"

struct lock {
    bool held;
};

/* One round of a busy wait. `rounds` starts at zero. */
void spin_once(unsigned *rounds);

/* Returns once the lock has been seen free, and so after any holder that had it on entry. */
void lock_wait_until_released(struct lock *lock);

static inline void lock_acquire(struct lock *lock) {
    while (unlikely(exchange(&lock->held, true)))
        lock_wait_until_released(lock);
}

static inline void lock_release(struct lock *lock) { store_release(&lock->held, false); }

/* Sleeps while *word is `value`, and may return early. Returns false at the deadline. */
bool kernel_futex_wait(unsigned *word, unsigned value, nanos deadline);
void kernel_futex_wake(unsigned *word);
