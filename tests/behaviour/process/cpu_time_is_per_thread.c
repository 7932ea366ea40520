// A thread's CPU clock and RUSAGE_THREAD count its own work only, whoever reads them. The first
// reading includes what came before it.
#include "harness.h"
#include "support/page_faults.h"

enum { WORK_MS = 100 };
static int release_pipe[2];

static long read_own_usage_ms(void) {
    struct rusage usage;
    struct timeval total;
    CHECK_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    timeradd(&usage.ru_utime, &usage.ru_stime, &total);
    return total.tv_sec * 1000 + total.tv_usec / 1000;
}

static long read_thread_cpu_ms(pthread_t thread) {
    clockid_t clock;
    CHECK_EQ(pthread_getcpuclockid(thread, &clock), 0);
    return read_clock_ms(clock);
}

static void work_or_idle(int is_busy) {
    struct rusage usage;
    if (is_busy)
        fault_pages_in();
    for (long before = 0, now; is_busy && before < WORK_MS; before = now) {
        for (volatile int k = 0; k < 1000000; k++) {
        }
        usleep(10);
        CHECK((now = read_clock_ms(CLOCK_THREAD_CPUTIME_ID)) >= before);
    }
    announce_blocking();
    read_byte(release_pipe[0]);
    CHECK_EQ(read_clock_ms(CLOCK_THREAD_CPUTIME_ID) > WORK_MS / 2, is_busy);
    CHECK(!getrusage(RUSAGE_THREAD, &usage) && (usage.ru_minflt > FAULT_COUNT / 2) == is_busy,
          "%ld faults", usage.ru_minflt);
    CHECK_EQ(read_own_usage_ms() > WORK_MS / 2, is_busy);
}

static sem_t work_done;

static void work_between_yields(int i) {
    long target_ms = read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) + WORK_MS;
    while (read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) < target_ms)
        sched_yield();
    sem_post(&work_done);
    read_byte(release_pipe[0]);
}

static void test_yielding_thread(void) {
    sem_init(&work_done, 0, 0);
    thread_group group = start_threads(1, work_between_yields);
    sem_wait(&work_done);
    CHECK(read_thread_cpu_ms(group.threads[0].id) > WORK_MS / 2);
    write_byte(release_pipe[1], 'x');
    join_threads(group);
}

static void test_clock_function(void) {
    long before_ms = read_clock_ms(CLOCK_PROCESS_CPUTIME_ID);
    long clock_ms = clock() / (CLOCKS_PER_SEC / 1000);
    CHECK(before_ms <= clock_ms && clock_ms <= read_clock_ms(CLOCK_PROCESS_CPUTIME_ID));
}

int main(void) {
    CHECK_EQ(pipe(release_pipe), 0);
    thread_group group = start_threads(2, work_or_idle);
    wait_until_blocked(2);
    CHECK(read_thread_cpu_ms(group.threads[0].id) < WORK_MS / 2 &&
          read_thread_cpu_ms(group.threads[1].id) >= WORK_MS);
    CHECK(read_clock_ms(CLOCK_PROCESS_CPUTIME_ID) >= WORK_MS * 9 / 10);
    CHECK_EQ(write(release_pipe[1], "xx", 2), 2);
    join_threads(group);
    test_yielding_thread();
    test_clock_function();
}
