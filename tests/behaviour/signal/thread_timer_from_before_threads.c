// A timer that main directed at itself before the first thread keeps signalling main, and no other.
#include "harness.h"

static __thread int tick_count;

static void count_tick(int sig) { ADD(tick_count, 1); }

int main(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    struct timespec period = {0, 2000000};
    event._sigev_un._tid = gettid();
    set_signal_handler(SIGUSR1, count_tick, SA_RESTART);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    thread_group others = start_idle_threads(MANY_THREADS);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL), 0);
    WAIT_UNTIL(LOAD(tick_count) >= 5);

    // The others accept the signal, yet it waits for main.
    mask_signal(SIG_BLOCK, SIGUSR1);
    WAIT_UNTIL(is_pending(SIGUSR1));
    int before = LOAD(tick_count);
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    CHECK(LOAD(tick_count) > before);
    stop_idle_threads(others);
}
