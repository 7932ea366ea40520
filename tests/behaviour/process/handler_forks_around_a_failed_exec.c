// A handler may fork at any instant of an exec that fails, and the child returns from it normally.
//
// may print: exec with SIGSYS ignored
#include "harness.h"

enum { ROUND_COUNT = 100 };
static volatile pid_t child;

static void fork_in_handler(int signal) { child = _Fork(); }

int main(void) {
    set_signal_handler(SIGSYS, SIG_IGN, 0);
    set_signal_handler(SIGALRM, fork_in_handler, 0);
    for (int round = 0; round < ROUND_COUNT; round++) {
        stop_idle_threads(start_idle_threads(1));
        sleep_ms(1);
        child = -1;
        ualarm(20 + 4 * round, 0);
        CHECK_ERRNO(execl("/no/such/program", "program", NULL), ENOENT);
        WAIT_UNTIL(child >= 0);
        if (!child)
            _exit(0);
        CHECK_EQ(reap_child(child), 0);
    }
}
