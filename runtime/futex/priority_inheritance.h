/*
 * priority_inheritance.h: priority-inheritance locks in private memory. Their words hold virtual
 * ids, which the kernel would reject. Only a real-time thread has a priority to lend, so the
 * runtime falls back before one of those waits, and fallback/proxy_lock.h takes over.
 *
 * Ordering
 *   A waiter enqueues and then reads its owner's `alive`. The owner clears `alive` and then reads
 *   the waiters' keys. So at least one of them hands an abandoned lock over.
 */
#pragma once

#include "runtime/futex/wait_queue.h"

#include <linux/futex.h>

constexpr char SHARED_LOCK_REASON[] = "a lock shared with other processes";

static inline bool is_futex_pi_operation(long operation) {
    int command = (int)operation & FUTEX_CMD_MASK;
    return command == FUTEX_LOCK_PI2 || (!(operation & FUTEX_CLOCK_REALTIME) &&
                                         (command == FUTEX_LOCK_PI || command == FUTEX_TRYLOCK_PI ||
                                          command == FUTEX_UNLOCK_PI));
}

/* These return what the kernel would, or RESTART_ALWAYS. */
[[nodiscard]] long pi_lock_acquire(struct thread *self, futex_key key, struct deadline deadline,
                                   bool may_wait);
[[nodiscard]] long pi_lock_release(const struct thread *self, futex_key key);

/* Once `owner` is no longer alive: gives each of its locks to the first waiter, as Linux does. */
void pi_locks_release_abandoned(const struct thread *owner);

/* Before the kernel reads a lock in shared memory: replaces a virtual owner's id by a real one. */
void pi_lock_translate_owner(uint32_t *word);
