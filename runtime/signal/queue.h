/*
 * queue.h: pending signals, for a thread or for the process, under Linux's rules.
 *
 * Each signal number has a circular list in arrival order, and `lists` links the newest entry of
 * each. So an operation costs the same however many signals are pending, and an empty queue takes
 * three words.
 *
 * Ownership
 *   The caller holds the lock of the queue's owner. `numbers` may be read without it.
 */
#pragma once

#include "runtime/signal/action.h"

struct signal_queue {
    signal_set *numbers;
    struct list *lists;
};

enum signal_origin : uint8_t {
    ORIGIN_KERNEL,  /* dequeued from the kernel, which has applied RLIMIT_SIGPENDING */
    ORIGIN_PROGRAM, /* sent by an emulated call */
};

/* Returns 0, also if the signal merges with a pending one, or -EAGAIN. */
long signal_queue_append(struct signal_queue queue, const siginfo_t *info,
                         enum signal_origin origin);

/* Removes the oldest instance of `number`. False if none is left. */
[[nodiscard]] bool signal_queue_take(struct signal_queue queue, int number, siginfo_t *info);
void signal_queue_discard(struct signal_queue queue, int number);

unsigned signal_queue_get_length(struct signal_queue queue, int number);
/* Whether the oldest instance of `number` is a timer's. */
bool signal_queue_starts_with_timer(struct signal_queue queue, int number);
/* Whether any queue in the process has an instance of `number`. */
bool signal_is_queued_anywhere(int number);

/* The one that Linux dequeues first from a set that is not empty. */
static inline int signal_get_next(signal_set signals) {
    return signal_get_lowest(signals & FAULT_SIGNALS ?: signals);
}
