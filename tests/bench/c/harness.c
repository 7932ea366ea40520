#include "harness.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct worker {
    pthread_t thread;
    pthread_barrier_t *barrier;
    worker_fn *function;
    int index;
    long operations;
};

double read_clock_ns(clockid_t clock) {
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        err(1, "clock_gettime");
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

double get_monotonic_ns() { return read_clock_ns(CLOCK_MONOTONIC); }

void compute_for_ns(long duration_ns) {
    for (double end = get_monotonic_ns() + (double)duration_ns; get_monotonic_ns() < end;) {
    }
}

pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, function, argument);
    if (errno != 0)
        err(1, "pthread_create");
    return thread;
}

void join_thread(pthread_t thread) {
    errno = pthread_join(thread, nullptr);
    if (errno != 0)
        err(1, "pthread_join");
}

void *do_nothing(void *argument) { return argument; }

static void *run_worker(void *argument) {
    struct worker *worker = argument;
    pthread_barrier_wait(worker->barrier); /* all have started */
    pthread_barrier_wait(worker->barrier); /* the clock is running */
    worker->function(worker->index, worker->operations);
    pthread_barrier_wait(worker->barrier);
    return nullptr;
}

double run_workers(int size, worker_fn *function, long operations) {
    long share = (operations + size - 1) / size;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, size + 1);
    struct worker workers[size];
    for (int i = 0; i < size; i++) {
        workers[i] = (struct worker){
            .barrier = &barrier, .function = function, .index = i, .operations = share};
        workers[i].thread = start_thread(run_worker, &workers[i]);
    }

    pthread_barrier_wait(&barrier);
    double start = get_monotonic_ns();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    double elapsed = get_monotonic_ns() - start;

    for (int i = 0; i < size; i++)
        join_thread(workers[i].thread);
    pthread_barrier_destroy(&barrier);
    return elapsed / (double)(share * size);
}

double run_calibrated(workload_fn *workload, double seconds) {
    const double target_ns = seconds * 1e9;
    for (double operations = 100;;) {
        double ns_per_operation = workload((long)operations);
        if (ns_per_operation * operations >= 0.7 * target_ns)
            return ns_per_operation;
        /* A short run predicts badly, so grow by steps. */
        operations = fmin(target_ns / ns_per_operation, operations * 20);
    }
}

bool select_or_list_case(const char *argument, const char *name, const char *description) {
    if (!argument)
        printf("%-20s %s\n", name, description);
    return argument && strcmp(argument, name) == 0;
}

int report_no_selection(const char *argument) {
    if (argument)
        warnx("no case is named '%s'; run without arguments to list them", argument);
    return argument ? 2 : 0;
}

void print_cost(double ns) { printf("ns=%.2f\n", ns); }
