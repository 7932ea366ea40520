// A timer whose period is shorter than a system call is pending again whenever its signal is taken.
// sigwaitinfo, a handler that ignores the signal, and exec all complete regardless.
#include "harness.h"

constexpr long PERIOD_NS = 100;
static int signal_number, handled_count;

static void ignore_signal(int number) {
    signal(number, SIG_IGN);
    ADD(handled_count, 1);
}

static timer_t start_blocked_timer(int notification) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = notification, .sigev_signo = signal_number};
    event._sigev_un._tid = gettid();
    mask_signal(SIG_BLOCK, signal_number);
    CHECK(signal(signal_number, ignore_signal) != SIG_ERR);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD_NS}, {0, PERIOD_NS}}, nullptr),
             0);
    sigset_t set = make_signal_set(signal_number);
    for (int count = 0; count < 10; count++)
        CHECK_EQ(sigwaitinfo(&set, nullptr), signal_number);
    WAIT_UNTIL(is_pending(signal_number));
    return timer;
}

int main(void) {
    const int numbers[] = {SIGALRM, SIGRTMIN, SIGRTMIN + 1};
    stop_idle_threads(start_idle_threads(1));
    for (int i = 0; i < ARRAY_SIZE(numbers); i++) {
        signal_number = numbers[i];
        timer_t timer = start_blocked_timer(i < 2 ? SIGEV_SIGNAL : SIGEV_THREAD_ID);
        mask_signal(SIG_UNBLOCK, signal_number);
        CHECK_EQ(LOAD(handled_count), i + 1);
        CHECK_EQ(timer_delete(timer), 0);
    }
    signal_number = SIGRTMIN;
    start_blocked_timer(SIGEV_SIGNAL);
    CHECK_EQ(execl("/bin/true", "true", nullptr), 0);
}
