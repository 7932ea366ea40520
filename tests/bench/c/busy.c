/* busy.c: workloads whose threads are busy in their own code, in malloc or in the kernel. */
#include "workloads.h"

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int THREAD_COUNT = 16;
constexpr int STEPS_PER_OPERATION = 100;
constexpr int LIVE_ALLOCATIONS = 1024;

static uint64_t advance_random_state(uint64_t state) { /* Marsaglia's xorshift */
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ (state << 17);
}

static void generate_random_numbers(int worker_index, long operations) {
    uint64_t state = worker_index + 1;
    for (long i = 0; i < operations * STEPS_PER_OPERATION; i++)
        state = advance_random_state(state);
    if (state == 0) /* never true, but keeps the loop from being optimized out */
        errx(1, "the generator reached zero");
}

double time_compute(long operations) {
    return run_workers(THREAD_COUNT, generate_random_numbers, operations);
}

static pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER;
static long counter;

static void count_under_lock(int worker_index, long operations) {
    long step = worker_index % 2 ? 1 : -1;
    for (long i = 0; i < operations; i++) {
        pthread_mutex_lock(&counter_lock);
        counter += step;
        pthread_mutex_unlock(&counter_lock);
    }
}

double time_contended_mutex(long operations) {
    double ns_per_operation = run_workers(THREAD_COUNT, count_under_lock, operations);
    if (counter != 0)
        errx(1, "the mutex did not provide mutual exclusion");
    return ns_per_operation;
}

static void reread_file(int, long operations) {
    char path[] = SCRATCH_TEMPLATE, block[PAGE_BYTES];
    close(create_scratch_file(path));
    for (long i = 0; i < operations; i++) {
        int fd = open(path, O_RDONLY);
        if (fd < 0 || read(fd, block, sizeof block) != sizeof block)
            err(1, "cannot read %s", path);
        close(fd);
    }
    unlink(path);
}

double time_open_read_close(long operations) {
    return run_workers(THREAD_COUNT, reread_file, operations);
}

static void write_durably(int, long operations) {
    char path[] = SCRATCH_TEMPLATE;
    int fd = create_scratch_file(path);
    unlink(path);
    for (long i = 0; i < operations; i++) {
        write_block(fd);
        if (fdatasync(fd) != 0)
            err(1, "fdatasync");
    }
    close(fd);
}

double time_fdatasync(long operations) {
    return run_workers(THREAD_COUNT, write_durably, operations);
}

/* Sizes go beyond those of the per-thread cache, so that the arenas and their locks take part. */
static void replace_allocations(int worker_index, long operations) {
    char *live[LIVE_ALLOCATIONS] = {};
    uint64_t state = worker_index + 1;
    for (long i = 0; i < operations; i++) {
        state = advance_random_state(state);
        char **slot = &live[state % LIVE_ALLOCATIONS];
        free(*slot);
        *slot = malloc(1 + (state >> 32) % PAGE_BYTES);
        if (*slot == nullptr)
            err(1, "malloc");
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the last loop frees every slot */
        **slot = 1;
    }
    for (int i = 0; i < LIVE_ALLOCATIONS; i++)
        free(live[i]);
}

double time_malloc(long operations) {
    return run_workers(THREAD_COUNT, replace_allocations, operations);
}
