/*
 * wait_queue.h: futexes in the process's private memory, served without the kernel.
 *
 * Waiters are queued in a hash table, by real-time priority and then by arrival. A bucket's lock
 * makes "compare the word, then enqueue" one step, as in the kernel. The table grows with the
 * number of threads: the thread that grows it locks every bucket and publishes the new table, and
 * a thread that then gets a lock in the old one retries.
 *
 * Ownership
 *   A thread's waiter belongs to the bucket of its `key`. A waker unlinks it, clears `key` with a
 *   release and then unparks, so a thread that reads nullptr there has been woken, exactly once.
 */
#pragma once

#include "runtime/sched/wait.h"

/*
 * The kernel keeps operations with FUTEX_PRIVATE_FLAG apart from those without it. The key of the
 * former is the word's address, and that of the latter is the next byte's.
 */
typedef const void *futex_key;

static inline futex_key futex_get_shared_key(const uint32_t *word) { return (char *)word + 1; }
static inline uint32_t *futex_get_word(futex_key key) {
    return (uint32_t *)((uintptr_t)key & ~1UL);
}

/* In place of a bitset, which is never 0: the wait is for a priority-inheritance lock. */
constexpr uint32_t FUTEX_BITS_PI = 0;

/* At activation. False without memory. */
[[nodiscard]] bool futex_start(void);
/* Keeps the chains short for `thread_count` threads. False if there is no table and no memory. */
bool futex_reserve(unsigned thread_count);

/* 0 unless its policy is real-time. Greater is more urgent. */
int futex_get_priority(const struct thread *self);

/* Returns 0, -EAGAIN, -EFAULT, -ETIMEDOUT, or -EINTR if the thread has pending work. */
[[nodiscard]] long futex_wait(struct thread *self, futex_key key, uint32_t value, uint32_t bits,
                              struct deadline deadline);
/* Its steps. After futex_enqueue has returned 0, one of the other two must follow. */
[[nodiscard]] long futex_enqueue(struct thread *self, futex_key key, uint32_t value, uint32_t bits);
[[nodiscard]] long futex_wait_enqueued(struct thread *self, futex_key key,
                                       struct deadline deadline);
bool futex_dequeue(struct thread *self); /* false if it has been woken */

/* These return the number of threads woken or moved, or -EINVAL on reaching a FUTEX_BITS_PI one. */
long futex_wake(futex_key key, long max_count, uint32_t bits);
/* Returns -EAGAIN if `expected` is given and differs from the word. */
long futex_requeue(futex_key key, futex_key target, long max_woken, long max_moved,
                   const uint32_t *expected);

/* The wake that the kernel makes when a thread exits, on a word that may be in shared memory. */
void futex_wake_for_exit(uint32_t *word, long max_count);

/*
 * Releases a priority-inheritance lock to its first waiter, if it has one. Returns 0, -EFAULT,
 * -EINVAL, or -EAGAIN if the word is not `expected`. If `owner_died`, the word gets
 * FUTEX_OWNER_DIED, or stays as it is without a waiter.
 */
[[nodiscard]] long futex_hand_over(futex_key key, uint32_t expected, bool owner_died);

/*
 * Around a vfork. The child shares our locks but waits and wakes in the kernel. So meanwhile wakes
 * go there too, and afterwards, if it has used a futex, every waiter is woken to check its word.
 */
void futex_begin_vfork(void);
void futex_end_vfork(void);
