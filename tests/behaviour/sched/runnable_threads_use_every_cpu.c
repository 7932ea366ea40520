// Runnable threads that one thread created and woke run in parallel, although they yield so often
// that none of them ever looks CPU-bound or blocked. Under vtshim only stealing achieves that.
//
// environment: VTSHIM_CARRIERS=2
#include "harness.h"

enum { THREAD_COUNT = 8, SECTION_US = 100, MAX_SECTIONS = 100, MIN_STREAK = 20 };
static int section_count, has_overlapped;

static bool is_past(struct timespec deadline) {
    struct timespec now = get_deadline(CLOCK_MONOTONIC, 0);
    return now.tv_sec != deadline.tv_sec ? now.tv_sec > deadline.tv_sec
                                         : now.tv_nsec >= deadline.tv_nsec;
}

// A section makes no system call, so another can start during it only on another kernel thread.
static void run_sections(int index) {
    while (!LOAD(has_overlapped) && LOAD(section_count) < MAX_SECTIONS) {
        int own_number = ADD(section_count, 1);
        struct timespec deadline = get_deadline(CLOCK_MONOTONIC, SECTION_US);
        while (!is_past(deadline)) {
        }
        if (LOAD(section_count) != own_number)
            STORE(has_overlapped, 1);
        sched_yield();
    }
}

// Runs a new group of threads. Returns how many groups in a row have had overlapping sections.
static int extend_streak(void) {
    static int streak;
    section_count = has_overlapped = 0;
    join_threads(start_threads(THREAD_COUNT, run_sections));
    streak = has_overlapped ? streak + 1 : 0;
    return streak;
}

int main(void) {
    const char *carrier_count = getenv("VTSHIM_CARRIERS");
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) < 2 || (carrier_count && !strcmp(carrier_count, "1")))
        SKIP("needs two CPUs and two carriers");
    // One overlap proves nothing: the monitor also moves threads off a carrier that was preempted.
    WAIT_UNTIL(extend_streak() == MIN_STREAK, "the threads run on one CPU");
}
