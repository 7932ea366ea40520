// Main keeps what it acquired before the first thread: a timer on its CPU clock and a perf counter.
// A priority that another process gives it, or a timer slack that it writes to /proc, applies to
// main and to the threads that it then starts.
//
// may print: using kernel threads: new threads inherit their creator's (scheduling
// priority|.*/proc)
#include "harness.h"
#include <linux/perf_event.h>

constexpr int WORK_MS = 30;
constexpr int PAGE_COUNT = 500;
static timer_t timer;
static int counter_fd, expected_priority;

static void consume_cpu(int) {
    for (long end = read_clock_ms(CLOCK_THREAD_CPUTIME_ID) + WORK_MS;
         read_clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
}

static long read_timer_ms(void) {
    struct itimerspec left;
    CHECK_EQ(timer_gettime(timer, &left), 0);
    return -(left.it_value.tv_sec * 1000 + left.it_value.tv_nsec / 1'000'000);
}

static void touch_pages(int) {
    char *pages = map_shared_memory(PAGE_COUNT * 4096L);
    for (long i = 0; i < PAGE_COUNT; i++)
        STORE(pages[i * 4096], 1);
}

static long read_counter(void) {
    long count;
    CHECK_EQ(read(counter_fd, &count, sizeof count), sizeof count);
    return count;
}

// `work` adds about `amount` to `read_total()` only when main does it.
static void check_counts_only_main(void (*work)(int), long (*read_total)(void), long amount) {
    run_in_thread(touch_pages); // the first thread costs main more than later ones
    for (int round = 0; round < 2; round++) {
        long start = read_total();
        run_in_thread(work);
        CHECK(read_total() - start < amount / 2);
        work(0);
        CHECK(read_total() - start > amount / 2);
    }
}

static void test_timer(void) {
    CHECK_EQ(timer_create(CLOCK_THREAD_CPUTIME_ID, nullptr, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value = {100}}, nullptr), 0);
    check_counts_only_main(consume_cpu, read_timer_ms, WORK_MS);
}

static void test_counter(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .exclude_kernel = 1};
    counter_fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0L);
    if (counter_fd >= 0) // kernel.perf_event_paranoid may forbid it
        check_counts_only_main(touch_pages, read_counter, PAGE_COUNT);
}

static void renice_parent(void) {
    CHECK_EQ(setpriority(PRIO_PROCESS, getppid(), expected_priority), 0);
}

static void check_priority(int) {
    sleep_ms(1);
    CHECK_EQ(getpriority(PRIO_PROCESS, 0), expected_priority);
}

static void test_renice(void) {
    int old_priority = expected_priority = getpriority(PRIO_PROCESS, 0);
    thread_group older = start_idle_threads(1);
    run_in_thread(check_priority);
    expected_priority += expected_priority < 19;
    CHECK_EQ(reap_child(start_child(renice_parent)), 0);
    sleep_ms(1);
    run_in_thread(check_priority);
    check_priority(0);
    clockid_t clock;
    CHECK_EQ(pthread_getcpuclockid(older.threads[0].id, &clock), 0);
    CHECK_EQ(getpriority(PRIO_PROCESS, ~(clock >> 3)), old_priority); // the clock id holds its tid
}

static void check_timer_slack(int) {
    sleep_ms(1);
    CHECK_EQ(prctl(PR_GET_TIMERSLACK), 123'456);
}

static void test_timer_slack(void) {
    start_idle_threads(1);
    int fd = open("/proc/self/timerslack_ns", O_WRONLY);
    CHECK_EQ(write(fd, "123456", 6), 6);
    check_timer_slack(0);
    run_in_thread(check_timer_slack);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(test_timer_slack)), 0);
    CHECK_EQ(reap_child(start_child(test_timer)), 0);
    CHECK_EQ(reap_child(start_child(test_counter)), 0);
    CHECK_EQ(reap_child(start_child(test_renice)), 0);
}
