// Each kind of CPU timer signals the threads that use the CPU, not those that sleep. It does not
// interrupt a system call of a thread that blocks its signal.
#include "harness.h"
#include <sys/time.h>
#include <sys/utsname.h>

constexpr int SAMPLE_COUNT = 20;
constexpr int WORKER_COUNT = 3;
static thread_local bool is_worker;
static int worker_sample_count, other_sample_count, signal_number;

static void count_sample(int number) {
    ADD(*(is_worker ? &worker_sample_count : &other_sample_count), 1);
}

static bool has_enough_samples(void) {
    return LOAD(worker_sample_count) + LOAD(other_sample_count) >= SAMPLE_COUNT;
}

// Bursts are short, so a worker has usually stopped by the time that another thread could look.
static void compute_or_sleep(int index) {
    is_worker = index < WORKER_COUNT;
    while (!has_enough_samples()) {
        for (volatile int i = 0; is_worker && i < 200'000; i++) {
        }
        usleep(is_worker ? 500 : 20'000);
    }
}

static void check_samples(void) {
    STORE(worker_sample_count, 0);
    STORE(other_sample_count, 0);
    join_threads(start_threads(2 * WORKER_COUNT, compute_or_sleep));
    CHECK(LOAD(other_sample_count) * 2 < LOAD(worker_sample_count),
          "signal %d: %d samples on workers, %d on others", signal_number,
          LOAD(worker_sample_count), LOAD(other_sample_count));
}

// A pending signal ends a read of /dev/zero early.
static void read_with_signal_blocked(int index) {
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    STORE(worker_sample_count, 0);
    STORE(other_sample_count, 0);
    while (LOAD(other_sample_count) < SAMPLE_COUNT / 2) {
        mask_signal(SIG_BLOCK, signal_number);
        CHECK_EQ(read(fd, buffer, sizeof buffer), sizeof buffer);
        mask_signal(SIG_UNBLOCK, signal_number);
    }
    close(fd);
}

static void check_interval_timer(int which, int number) {
    set_signal_handler(signal_number = number, count_sample, SA_RESTART);
    CHECK_EQ(setitimer(which, &(struct itimerval){{0, 1000}, {0, 1000}}, nullptr), 0);
    check_samples();
    if (which == ITIMER_PROF)
        run_in_thread(read_with_signal_blocked);
    CHECK_EQ(setitimer(which, &(struct itimerval){}, nullptr), 0);
}

int main(void) {
    timer_t timer;
    struct utsname system;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    CHECK_EQ(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer), 0);
    check_interval_timer(ITIMER_PROF, SIGPROF);
    check_interval_timer(ITIMER_VIRTUAL, SIGVTALRM);
    CHECK_EQ(uname(&system), 0);
    if (strverscmp(system.release, "6.4") < 0) // these prefer main for such a timer
        return 0;
    set_signal_handler(signal_number = SIGRTMIN, count_sample, SA_RESTART);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){{0, 1'000'000}, {0, 1'000'000}}, nullptr),
             0);
    check_samples();
}
