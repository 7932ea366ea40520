/* The run queue: no thread is lost, and none is handed out twice. */
#include "tests/model/scenario.h"

constexpr int THREADS = 4;

static PER_ACTIVATION struct run_queue own, thief_queue;
static PER_ACTIVATION struct thread threads[THREADS];
static PER_ACTIVATION int times_taken[THREADS];

static void push(int index, enum queue_position position) {
    struct batch one = {};
    batch_push(&one, &threads[index]);
    run_queue_push(&own, &one, position);
}

static bool take(struct run_queue *queue) {
    struct thread *thread = run_queue_pop(queue);
    if (thread)
        times_taken[thread - threads]++;
    return thread;
}

static void steal_two(void *unused) { run_queue_steal(&thief_queue, &own, 2); }
static void wake_one(void *unused) { push(3, QUEUE_NEXT); }

SCENARIO(pop_against_steal_and_push, 7) {
    push(0, QUEUE_LAST);
    push(1, QUEUE_EXPIRED);
    push(2, QUEUE_NEXT);
    explore_from_here();
    task_start(steal_two, nullptr);
    task_start(wake_one, nullptr);
    take(&own);
    take(&own);
    wait_for_quiescence();
    for (int i = 0; i < THREADS; i++)
        take(&own), take(&thief_queue);
    for (int i = 0; i < THREADS; i++)
        require(times_taken[i] == 1);
    require(!own.length && !thief_queue.length);
}
