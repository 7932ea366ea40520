// A process signal that all threads mask is pending for each of them, even if it is fatal, and goes
// to the first to unmask it. One that a thread sends to its own process, and alone accepts, is
// handled before kill returns. A thread's own pending signals end with it.
#include "harness.h"

static __thread volatile int handled_count;

static void count_signal(int sig) { handled_count++; }

static void check_pending(int i) { CHECK(is_pending(SIGUSR1) && is_pending(SIGTERM)); }

static void unmask_and_handle(int i) {
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    CHECK_EQ(handled_count, 1);
    for (int sent = 2; sent < 100; sent++) {
        CHECK_EQ(kill(getpid(), SIGUSR1), 0);
        CHECK_EQ(handled_count, sent);
    }
}

// vtshim serves the signals of a thread that a timer is aimed at in another way.
static void unmask_as_timer_target(int i) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(kill(getpid(), SIGUSR1), 0);
    unmask_and_handle(i);
}

static void leave_one_pending(int i) { CHECK_EQ(raise(SIGUSR1), 0); }
static void check_none_pending(int i) { CHECK(!is_pending(SIGUSR1)); }

int main(void) {
    set_signal_handler(SIGUSR1, count_signal, 0);
    mask_signal(SIG_BLOCK, SIGUSR1);
    mask_signal(SIG_BLOCK, SIGTERM);
    CHECK_EQ(kill(getpid(), SIGUSR1), 0); // before the first thread
    thread_group group = start_idle_threads(8);
    CHECK_EQ(kill(getpid(), SIGTERM), 0);
    join_threads(start_threads(4, check_pending));
    run_in_thread(unmask_and_handle);
    run_in_thread(unmask_as_timer_target);
    run_in_thread(leave_one_pending);
    run_in_thread(check_none_pending);
    stop_idle_threads(group);
    CHECK(is_pending(SIGTERM) && !handled_count);
}
