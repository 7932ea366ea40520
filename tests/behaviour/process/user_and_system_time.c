// A thread's user and system times never decrease. Its stat in /proc has its system time and faults
// while it still runs, whoever reads it. The clock for its user time leaves the system's out.
#include "harness.h"
#include "support/page_faults.h"
#include <stdbool.h>

enum { WORK_MS = 300 };
static int worker_tid, checked_count;

static void check_own_times(int i) {
    struct rusage before = {0}, now;
    char zeroes[1 << 16];
    int source = open("/dev/zero", O_RDONLY);
    for (int round = 0; round < 5000; round++, before = now) {
        CHECK(read(source, zeroes, sizeof zeroes) > 0 && !getrusage(RUSAGE_THREAD, &now));
        CHECK(!timercmp(&now.ru_utime, &before.ru_utime, <));
        CHECK(!timercmp(&now.ru_stime, &before.ru_stime, <));
        if (round % 7 == 0)
            usleep(1);
    }
}

static void check_stat(bool with_faults) {
    char path[64], text[512] = "";
    long faults, user, system;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", worker_tid);
    CHECK(read(open(path, O_RDONLY), text, sizeof text - 1) > 0);
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote the text
    CHECK_EQ(sscanf(strrchr(text, ')'), ") %*c %*d %*d %*d %*d %*d %*u %ld %*u %*u %*u %ld %ld",
                    &faults, &user, &system),
             3);
    CHECK(system > user && (!with_faults || faults >= FAULT_COUNT), "%s", text);
}

// HotSpot reads a thread's user time in this way.
static void check_user_clock(void) {
    clockid_t clock;
    struct timespec resolution;
    CHECK_EQ(pthread_getcpuclockid(pthread_self(), &clock), 0);
    clockid_t user_clock = (clock & ~3) | 1;
    CHECK(read_clock_ms(user_clock) < read_clock_ms(clock) * 3 / 4);
    CHECK(!clock_getres(user_clock, &resolution) && resolution.tv_nsec >= 1'000'000);
    CHECK(!clock_getres(clock, &resolution) && resolution.tv_nsec == 1);
}

static void work_in_kernel(int is_bound) {
    if (is_bound)
        bind_to_kernel_thread();
    worker_tid = gettid();
    while (read_clock_ms(CLOCK_THREAD_CPUTIME_ID) < WORK_MS)
        fault_pages_in();
    check_stat(true);
    check_user_clock();
    announce_blocking();
    while (LOAD(checked_count) == is_bound)
        fault_pages_in();
}

static void run_worker(int i) { work_in_kernel(LOAD(checked_count)); }

int main(void) {
    join_threads(start_threads(2, check_own_times));
    for (int is_bound = 0; is_bound < 2; is_bound++) {
        thread_group group = start_threads(1, run_worker);
        WAIT_UNTIL(LOAD(blocking_count) > is_bound);
        check_stat(is_bound);
        ADD(checked_count, 1);
        join_threads(group);
    }
}
