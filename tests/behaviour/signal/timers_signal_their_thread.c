// A SIGEV_THREAD_ID timer signals the thread that it names, with its value, whether that thread
// waits for the signal or computes, and whether it counts real time or the thread's CPU time.
#include "harness.h"

enum {
    WAITS,
    COMPUTES,
    COUNTS_OWN_CPU,
    VARIANT_COUNT,
    THREAD_COUNT = 2 * VARIANT_COUNT,
    MIN_TICKS = 3
};
static __thread volatile int thread_index = -1, tick_count;

static void count_tick(int sig, siginfo_t *info, void *context) {
    CHECK_EQ(info->si_code, SI_TIMER);
    CHECK_EQ(info->si_value.sival_int, thread_index);
    tick_count++;
}

static void wait_for_ticks(int i) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGRTMIN,
                             .sigev_value.sival_int = i,
                             ._sigev_un._tid = gettid()};
    sigset_t set = make_signal_set(SIGRTMIN);
    timer_t timer;
    thread_index = i;
    if (i % VARIANT_COUNT == WAITS)
        mask_signal(SIG_BLOCK, SIGRTMIN);
    CHECK_EQ(timer_create(i % VARIANT_COUNT == COUNTS_OWN_CPU ? CLOCK_THREAD_CPUTIME_ID
                                                              : CLOCK_MONOTONIC,
                          &event, &timer),
             0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL), 0);
    while (tick_count < MIN_TICKS) {
        siginfo_t info;
        if (i % VARIANT_COUNT != WAITS)
            continue;
        CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
        count_tick(SIGRTMIN, &info, NULL);
    }
    CHECK_EQ(timer_delete(timer), 0);
}

int main(void) {
    set_siginfo_handler(SIGRTMIN, count_tick, SA_RESTART);
    join_threads(start_threads(THREAD_COUNT, wait_for_ticks));
}
