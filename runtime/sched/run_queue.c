#include "runtime/sched/run_queue.h"

#include "runtime/sched/cohort.h"

constexpr int MAX_STREAK = 8;

static void demote_next(struct run_queue *queue) {
    if (queue->next)
        batch_push(&queue->fresh, queue->next);
    queue->next = nullptr;
}

static void release_cohort(struct run_queue *queue) {
    batch_append(&queue->cohort, &queue->fresh);
    queue->fresh = queue->cohort;
    queue->cohort = (struct batch){};
}

void run_queue_release_cohort(struct run_queue *queue) {
    lock_acquire(&queue->lock);
    release_cohort(queue);
    lock_release(&queue->lock);
}

void run_queue_push(struct run_queue *queue, const struct batch *threads,
                    enum queue_position position) {
    lock_acquire(&queue->lock);
    if (position == QUEUE_NEXT && threads->count == 1) {
        demote_next(queue);
        queue->next = threads->first;
    } else if (position == QUEUE_COHORT) {
        batch_append(&queue->cohort, threads);
        if (queue->cohort.count >= COHORT_SIZE)
            release_cohort(queue);
    } else {
        batch_append(position == QUEUE_EXPIRED ? &queue->expired : &queue->fresh, threads);
    }
    add_single_writer(&queue->length, threads->count);
    lock_release(&queue->lock);
}

static struct thread *take_oldest(struct run_queue *queue) {
    if (unlikely(queue->cohort.first) && !queue->fresh.first)
        release_cohort(queue);
    if (unlikely(queue->expired.first) && !queue->rejoined) {
        queue->rejoined = batch_pop(&queue->expired);
        batch_push(&queue->fresh, queue->rejoined);
    }
    if (!queue->fresh.first)
        demote_next(queue);
    struct thread *thread = batch_pop(&queue->fresh);
    if (thread == queue->rejoined)
        queue->rejoined = nullptr;
    return thread;
}

static void count_departures(struct run_queue *queue, unsigned count) {
    add_single_writer(&queue->length, -count);
    if (!queue->length)
        add_single_writer(&queue->drains, 1);
}

struct thread *run_queue_pop(struct run_queue *queue) {
    if (!run_queue_length(queue))
        return nullptr;
    lock_acquire(&queue->lock);
    struct thread *thread = queue->next;
    if (thread && (queue->length == 1 || ++queue->streak < MAX_STREAK)) {
        queue->next = nullptr;
    } else {
        queue->streak = 0;
        demote_next(queue);
        thread = take_oldest(queue);
    }
    add_single_writer(&queue->pops, 1);
    count_departures(queue, thread != nullptr);
    lock_release(&queue->lock);
    return thread;
}

struct batch run_queue_take_oldest(struct run_queue *victim, unsigned max_count) {
    struct batch stolen = {};
    lock_acquire(&victim->lock);
    for (struct thread *thread; stolen.count < max_count && (thread = take_oldest(victim));)
        batch_push(&stolen, thread);
    count_departures(victim, stolen.count);
    lock_release(&victim->lock);
    return stolen;
}

bool run_queue_steal(struct run_queue *thief, struct run_queue *victim, unsigned max_count) {
    struct batch stolen = run_queue_take_oldest(victim, max_count);
    run_queue_push(thief, &stolen, QUEUE_LAST);
    return stolen.count;
}
