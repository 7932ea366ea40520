/*
 * scale.c: parks THREADS threads, and prints what each costs: to create, to keep, to wake,
 * to wake with a timer set, and to wake by broadcast. Also the CPU that they use while parked.
 */
#include "../../server/common.h"
#include "harness.h"

#include <err.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int MAX_KERNEL_THREADS = 20000;
constexpr int SECONDS_PER_HOUR = 3600;
constexpr int WARM_UP_US = 200 * 1000;
constexpr int IDLE_US = 500 * 1000;

/* How a thread that has passed the token on waits for what comes next. */
enum wait { FOR_TOKEN, FOR_TOKEN_WITH_TIMER, FOR_BROADCAST };

static int thread_count;
static sem_t *tokens; /* one for each thread, then main's */
static _Atomic enum wait next_wait;

static atomic_int arrivals;
static pthread_mutex_t release_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t release = PTHREAD_COND_INITIALIZER;
static bool released;

static double read_proc_field(const char *path, const char *label) {
    FILE *file = fopen(path, "r");
    if (file == nullptr)
        err(1, "%s", path);
    char line[256];
    do {
        if (fgets(line, sizeof line, file) == nullptr)
            errx(1, "%s has no %s", path, label);
    } while (strstr(line, label) == nullptr);
    fclose(file);
    return strtod(strstr(line, label) + strlen(label), nullptr);
}

/* The last thread to arrive wakes main. */
static void record_arrival() {
    if (++arrivals % thread_count == 0)
        sem_post(&tokens[thread_count]);
}

static void wait_with_timer(sem_t *token, intptr_t index) {
    /* Scattered, since timers that come in order are the easy case. */
    uint32_t scatter = (uint32_t)index * 2654435761U;
    struct timespec deadline = {time(nullptr) + SECONDS_PER_HOUR + scatter % SECONDS_PER_HOUR,
                                scatter % 1000000000};
    if (sem_timedwait(token, &deadline) != 0)
        err(1, "sem_timedwait");
}

static void *run_thread(void *argument) {
    intptr_t index = (intptr_t)argument;
    record_arrival();
    for (enum wait wait = FOR_TOKEN; wait != FOR_BROADCAST;) {
        if (wait == FOR_TOKEN_WITH_TIMER)
            wait_with_timer(&tokens[index], index);
        else
            sem_wait(&tokens[index]);
        wait = next_wait;
        sem_post(&tokens[index + 1]);
    }

    pthread_mutex_lock(&release_lock);
    while (!released)
        pthread_cond_wait(&release, &release_lock);
    pthread_mutex_unlock(&release_lock);
    record_arrival();
    sem_wait(&tokens[index]); /* never returns: an exit would be timed with the broadcast */
    return nullptr;
}

/* Waits until the threads wake main, and returns the nanoseconds per thread since `start_ns`. */
static double wait_for_completion(double start_ns) {
    sem_wait(&tokens[thread_count]);
    return (get_monotonic_ns() - start_ns) / thread_count;
}

static double time_creation() {
    double start = get_monotonic_ns();
    for (intptr_t index = 0; index < thread_count; index++) {
        if (index == MAX_KERNEL_THREADS && read_proc_field("/proc/self/sched", "#threads:") > index)
            errx(1, "these are kernel threads, and more would use up the machine's process ids");
        start_thread(run_thread, (void *)index);
    }
    return wait_for_completion(start);
}

static double time_token_cycle(enum wait following_wait) {
    next_wait = following_wait;
    double start = get_monotonic_ns();
    sem_post(&tokens[0]);
    return wait_for_completion(start);
}

static double time_broadcast() {
    double start = get_monotonic_ns();
    pthread_mutex_lock(&release_lock);
    released = true;
    pthread_mutex_unlock(&release_lock);
    pthread_cond_broadcast(&release);
    return wait_for_completion(start);
}

static double measure_idle_cpu_percent() {
    usleep(WARM_UP_US);
    double start = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    usleep(IDLE_US);
    return (read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / (IDLE_US * 1e3) * 100;
}

/* The kernel counts its stacks and task structures only for the machine as a whole. */
static double read_memory_kib() {
    return read_proc_field("/proc/self/status", "RssAnon:") +
           read_proc_field("/proc/self/status", "VmPTE:") +
           read_proc_field("/proc/meminfo", "KernelStack:") +
           read_proc_field("/proc/meminfo", "SUnreclaim:");
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: scale THREADS");
    thread_count = parse_integer("THREADS", argv[1], 1, 100000000);
    tokens = calloc(thread_count + 1, sizeof *tokens);
    if (tokens == nullptr)
        err(1, "calloc");
    for (int i = 0; i <= thread_count; i++)
        sem_init(&tokens[i], 0, 0);
    join_thread(start_thread(do_nothing, nullptr)); /* the first thread has costs of its own */

    double kib_before = read_memory_kib();
    printf("create_ns=%.1f\n", time_creation());
    printf("idle_cpu_percent=%.4f\n", measure_idle_cpu_percent());
    printf("thread_kib=%.2f\n", (read_memory_kib() - kib_before) / thread_count);
    printf("wake_ns=%.1f\n", time_token_cycle(FOR_TOKEN));
    /* In the cycle after this one, each thread cancels a timer and sets one. */
    time_token_cycle(FOR_TOKEN_WITH_TIMER);
    printf("timer_ns=%.1f\n", time_token_cycle(FOR_TOKEN_WITH_TIMER));
    time_token_cycle(FOR_BROADCAST);
    printf("broadcast_ns=%.1f\n", time_broadcast());
    return 0;
}
