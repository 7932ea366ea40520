// Periodic timers that share a blocked signal have one instance each pending, whatever was dequeued
// before they overran.
#include "harness.h"

constexpr int TIMER_COUNT = 200;
constexpr long PERIOD_MS = 20;

int main(void) {
    sigset_t set = make_signal_set(SIGRTMIN);
    stop_idle_threads(start_idle_threads(1));
    mask_signal(SIG_BLOCK, SIGRTMIN);
    long start_ms = get_time_ms();
    struct itimerspec setting = {{0, PERIOD_MS * 1'000'000},
                                 {start_ms / 1000, start_ms % 1000 * 1'000'000}};
    for (int i = 0; i < TIMER_COUNT; i++) {
        timer_t timer;
        CHECK_EQ(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGRTMIN}, &timer),
                 0);
        CHECK_EQ(timer_settime(timer, TIMER_ABSTIME, &setting, nullptr), 0);
    }
    CHECK_EQ(sigwaitinfo(&set, nullptr), SIGRTMIN);
    sleep_ms(3 * PERIOD_MS);
    for (int i = 1; i < TIMER_COUNT; i++) {
        siginfo_t info;
        CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
        CHECK(info.si_overrun > 0, "signal %d has no overrun", i);
    }
}
