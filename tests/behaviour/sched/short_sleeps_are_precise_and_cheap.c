// A short nanosleep or timed wait never ends early, and is not rounded up to a millisecond. While
// every thread sleeps, nothing in the process runs: it neither spins nor wakes periodically.
#include "harness.h"
#include <sys/timerfd.h>

enum { SHORT_US = 50, MAX_US = 1000, IDLE_MS = 500, MAX_IDLE_WAKEUPS = 25 };
static int sockets[2];

static long get_time_ns(void) {
    struct timespec now = get_deadline(CLOCK_MONOTONIC, 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void sleep_us(long duration_us, bool uses_timed_wait) {
    struct timespec deadline = get_deadline(CLOCK_MONOTONIC, duration_us);
    sem_t never_posted;
    CHECK_EQ(sem_init(&never_posted, 0, 0), 0);
    if (uses_timed_wait)
        CHECK_ERRNO(sem_clockwait(&never_posted, CLOCK_MONOTONIC, &deadline), ETIMEDOUT);
    else
        CHECK_EQ(usleep(duration_us), 0);
}

// How many short sleeps complete before a kernel timer of MAX_US expires.
static int count_short_sleeps(bool uses_timed_wait) {
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK), count = -1;
    CHECK_EQ(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, MAX_US * 1000L}}, NULL),
             0);
    do {
        sleep_us(SHORT_US, uses_timed_wait);
        count++;
    } while (read(timer, &(uint64_t){0}, sizeof(uint64_t)) < 0);
    CHECK_EQ(close(timer), 0);
    return count;
}

static void check_sleeps(bool uses_timed_wait) {
    // Timer slack and wake-up latency would hide an early end of only the shortest sleeps.
    for (long duration_us = 10; duration_us <= MAX_US; duration_us += 10) {
        long start_ns = get_time_ns();
        sleep_us(duration_us, uses_timed_wait);
        CHECK(get_time_ns() - start_ns >= duration_us * 1000, "variant %d: %ld us ended early",
              uses_timed_wait, duration_us);
    }
    // Load can only lower the count. Timers rounded to milliseconds never let it exceed one.
    WAIT_UNTIL(count_short_sleeps(uses_timed_wait) >= 3, "variant %d", uses_timed_wait);
}

// One after the other, because one thread's timers would wake the carrier for the other's.
static void check_both_variants(int index) {
    check_sleeps(false);
    check_sleeps(true);
}

static long count_voluntary_switches(void) {
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_nvcsw;
}

static void sleep_among_idle_threads(void) {
    run_in_thread(check_both_variants);
    start_idle_threads(MANY_THREADS);
    sleep_ms(100);
    long initial_count = count_voluntary_switches();
    write_byte(sockets[1], 'x');
    sleep_ms(IDLE_MS);
    long wakeup_count = count_voluntary_switches() - initial_count;
    CHECK(wakeup_count < MAX_IDLE_WAKEUPS, "an idle process woke %ld times", wakeup_count);
    while (poll(&(struct pollfd){sockets[1], POLLIN, 0}, 1, IDLE_MS) == 0) {
    }
}

// Only another process can see that no task at all is runnable, the sleeper's carrier included.
int main(void) {
    open_unix_pair(sockets);
    pid_t child = start_child(sleep_among_idle_threads);
    CHECK_EQ(close(sockets[1]), 0);
    read_byte(sockets[0]);
    char task_directory[32];
    snprintf(task_directory, sizeof task_directory, "/proc/%d/task", child);
    WAIT_UNTIL(count_runnable_tasks_in(task_directory) == 0, "a sleeping process spins");
    write_byte(sockets[0], 'x');
    CHECK_EQ(reap_child(child), 0);
}
