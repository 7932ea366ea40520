/*
 * run_queue.h: the runnable threads of one slot. Anyone may push, pop or steal.
 *
 * Threads run in order of arrival, with three exceptions.
 *   - A thread woken by a running one goes next, while their shared data is in the cache. That
 *     holds for a short streak only, or two threads could starve the rest.
 *   - Threads that have used up a slice wait apart and rejoin one at a time, so that a thread that
 *     has just woken waits for one such slice, not for all of them.
 *   - Threads of a cohort (cohort.h) wait apart until it is full or released, and then go first.
 */
#pragma once

#include "runtime/sched/thread.h"

enum queue_position : uint8_t { QUEUE_LAST, QUEUE_NEXT, QUEUE_EXPIRED, QUEUE_COHORT };

/* All zeroes is an empty queue. */
struct run_queue {
    struct lock lock; /* guards all writes */
    unsigned length;  /* this and the next two are read without the lock */
    unsigned drains;  /* how often it has become empty */
    unsigned pops;
    unsigned streak;
    struct thread *next;
    struct thread *rejoined; /* the one expired thread in `fresh` */
    struct batch fresh, expired, cohort;
};

void run_queue_push(struct run_queue *queue, const struct batch *threads,
                    enum queue_position position);
struct thread *run_queue_pop(struct run_queue *queue);
void run_queue_release_cohort(struct run_queue *queue);

struct batch run_queue_take_oldest(struct run_queue *victim, unsigned max_count);
/* Moves up to `max_count` of the oldest threads. Returns false if there were none. */
bool run_queue_steal(struct run_queue *thief, struct run_queue *victim, unsigned max_count);

/* A guess at the thread after the next pop, good only for prefetching. */
static inline const struct thread *run_queue_peek(const struct run_queue *queue) {
    return __atomic_load_n(&queue->fresh.first, __ATOMIC_RELAXED);
}

/* How many pops a thread that came now would wait for, roughly. */
static inline unsigned run_queue_fresh_length(const struct run_queue *queue) {
    return __atomic_load_n(&queue->fresh.count, __ATOMIC_RELAXED);
}

static inline bool run_queue_has_cohort(const struct run_queue *queue) {
    return __atomic_load_n(&queue->cohort.count, __ATOMIC_RELAXED);
}

static inline unsigned run_queue_length(const struct run_queue *queue) {
    return load_relaxed(&queue->length);
}

/*
 * For a carrier that has just announced, with an ordered write, that it is going to sleep.
 * A pusher takes the lock and later reads that announcement. If we find the lock free, either
 * its push is complete and we see it, or it has yet to take the lock and will see us.
 */
static inline bool run_queue_is_empty_synchronized(struct run_queue *queue) {
    lock_wait_until_released(&queue->lock);
    return !run_queue_length(queue);
}
