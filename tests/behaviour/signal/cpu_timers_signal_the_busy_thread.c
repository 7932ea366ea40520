// A timer on a CPU clock signals the thread that is using the CPU, not main, which sleeps.
#include "harness.h"
#include <sys/utsname.h>

static int handler_tid;

static void record_tid(int signal) { STORE(handler_tid, gettid()); }

static void spin_until_signalled(clockid_t clock) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    STORE(handler_tid, 0);
    CHECK_EQ(timer_create(clock, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 20000000}}, NULL), 0);
    while (!LOAD(handler_tid)) {
    }
    CHECK_EQ(LOAD(handler_tid), gettid());
}

static void check_both_clocks(int i) {
    wait_until_blocked(0);
    spin_until_signalled(CLOCK_PROCESS_CPUTIME_ID);
    spin_until_signalled(CLOCK_THREAD_CPUTIME_ID);
}

int main(void) {
    struct utsname system;
    CHECK_EQ(uname(&system), 0);
    if (strverscmp(system.release, "6.4") < 0)
        SKIP("needs Linux 6.4");
    set_signal_handler(SIGUSR1, record_tid, 0);
    run_in_thread(check_both_clocks);
}
