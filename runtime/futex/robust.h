/* robust.h: releases an exiting thread's robust locks as the kernel would, if it knew the id. */
#pragma once

#include "runtime/sched/thread.h"

/* Registers with the calling kernel thread, which releases shared locks if the process is killed.
 */
void robust_list_register(const struct thread *self);

/* `wake` is called for each lock that has a waiter, unless the lock inherits priority. */
typedef void robust_waker(uint32_t *word, long max_count);
void robust_release_all(const struct thread *self, robust_waker *wake);

/* Puts the id of the dedicated carrier in each lock of a stopped thread, for the kernel to find. */
void robust_transfer_to_carrier(const struct thread *owner);

/* For a list that the thread has registered with the kernel itself, after a fallback. */
static inline void robust_list_remember(struct thread *self, void *head) {
    self->futex.robust_list = head;
}
