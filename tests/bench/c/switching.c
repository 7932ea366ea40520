/* switching.c: workloads made of thread operations. ../go and ../java mirror the first five. */
#include "workloads.h"

#include <err.h>
#include <semaphore.h>
#include <stdatomic.h>

constexpr int BATCH_SIZE = 1000;
constexpr int RING_SIZE = 1000;
constexpr int QUEUE_THREADS = 200;
constexpr int QUEUE_CAPACITY = 64;
constexpr int INDEPENDENT_GROUPS = 8;

static double create_in_batches(int size, long operations) {
    pthread_t threads[size];
    long done = 0;
    double start = get_monotonic_ns();
    for (; done < operations; done += size) {
        for (int i = 0; i < size; i++)
            threads[i] = start_thread(do_nothing, nullptr);
        for (int i = 0; i < size; i++)
            join_thread(threads[i]);
    }
    return (get_monotonic_ns() - start) / (double)done;
}

double time_create_join(long operations) { return create_in_batches(1, operations); }

double time_create_batch(long operations) { return create_in_batches(BATCH_SIZE, operations); }

static void create_and_join_threads(int, long operations) { time_create_join(operations); }

double time_parallel_create_join(long operations) {
    return run_workers(INDEPENDENT_GROUPS, create_and_join_threads, operations);
}

/* Workers 2n and 2n + 1 alternate at pairs[n], which shares no cache line with another pair. */
static struct pair {
    alignas(128) pthread_mutex_t lock;
    pthread_cond_t changed;
    int turn;
} pairs[INDEPENDENT_GROUPS] = {
    [0 ... INDEPENDENT_GROUPS - 1] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0}};

static void alternate_turns(int worker_index, long turns) {
    struct pair *pair = &pairs[worker_index / 2];
    int side = worker_index % 2;
    for (long i = 0; i < turns; i++) {
        pthread_mutex_lock(&pair->lock);
        while (pair->turn != side)
            pthread_cond_wait(&pair->changed, &pair->lock);
        pair->turn = !side;
        pthread_mutex_unlock(&pair->lock);
        pthread_cond_signal(&pair->changed);
    }
}

double time_handoff(long operations) { return run_workers(2, alternate_turns, operations); }

double time_parallel_handoff(long operations) {
    return run_workers(2 * INDEPENDENT_GROUPS, alternate_turns, operations);
}

static sem_t tokens[RING_SIZE];

static void pass_token(int worker_index, long cycle_count) {
    for (long i = 0; i < cycle_count; i++) {
        sem_wait(&tokens[worker_index]);
        sem_post(&tokens[(worker_index + 1) % RING_SIZE]);
    }
}

double time_ring(long operations) {
    for (int i = 0; i < RING_SIZE; i++)
        sem_init(&tokens[i], 0, i == 0);
    return run_workers(RING_SIZE, pass_token, operations);
}

static struct {
    pthread_mutex_t lock;
    pthread_cond_t not_full, not_empty;
    unsigned long put, taken;
    long items[QUEUE_CAPACITY];
} bounded = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .not_full = PTHREAD_COND_INITIALIZER,
             .not_empty = PTHREAD_COND_INITIALIZER};

static bool signals_under_lock;
static atomic_long unconsumed; /* the sum of the items put, less that of the items taken */

static void unlock_and_signal(pthread_cond_t *condition) {
    if (signals_under_lock)
        pthread_cond_signal(condition);
    pthread_mutex_unlock(&bounded.lock);
    if (!signals_under_lock)
        pthread_cond_signal(condition);
}

static void enqueue_item(long item) {
    pthread_mutex_lock(&bounded.lock);
    while (bounded.put - bounded.taken == QUEUE_CAPACITY)
        pthread_cond_wait(&bounded.not_full, &bounded.lock);
    bounded.items[bounded.put++ % QUEUE_CAPACITY] = item;
    unlock_and_signal(&bounded.not_empty);
}

static long dequeue_item() {
    pthread_mutex_lock(&bounded.lock);
    while (bounded.put == bounded.taken)
        pthread_cond_wait(&bounded.not_empty, &bounded.lock);
    long item = bounded.items[bounded.taken++ % QUEUE_CAPACITY];
    unlock_and_signal(&bounded.not_full);
    return item;
}

static void produce_or_consume(int worker_index, long items) {
    long sum = 0;
    for (long item = 0; item < items; item++) {
        if (worker_index % 2 == 0) {
            enqueue_item(item);
            sum += item;
        } else {
            sum -= dequeue_item();
        }
    }
    unconsumed += sum;
}

double time_queue(long operations) {
    /* run_workers counts an enqueue and a dequeue separately, but together they move one item. */
    double ns_per_operation = 2 * run_workers(QUEUE_THREADS, produce_or_consume, 2 * operations);
    if (unconsumed != 0)
        errx(1, "the queue lost or repeated an item");
    return ns_per_operation;
}

double time_locked_queue(long operations) {
    signals_under_lock = true;
    return time_queue(operations);
}
