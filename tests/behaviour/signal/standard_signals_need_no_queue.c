// With RLIMIT_SIGPENDING at zero, a standard signal still reaches a thread that makes no calls.
#include "harness.h"

static int is_spinning, is_handled;

static void mark_handled(int sig) { STORE(is_handled, 1); }

static void spin_until_handled(int i) {
    STORE(is_spinning, 1);
    while (!LOAD(is_handled)) {
    }
}

int main(void) {
    set_signal_handler(SIGUSR1, mark_handled, 0);
    thread_group spinner = start_threads(1, spin_until_handled);
    set_soft_limit_from_outside(RLIMIT_SIGPENDING, 0);
    WAIT_UNTIL(LOAD(is_spinning));
    CHECK_EQ(pthread_kill(spinner.threads[0].id, SIGUSR1), 0);
    WAIT_UNTIL(LOAD(is_handled));
    join_threads(spinner);
}
