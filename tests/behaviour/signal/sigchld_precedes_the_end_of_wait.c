// The handler for a child's SIGCHLD has run when the wait for that child returns, also if that
// fails with ECHILD because of SA_NOCLDWAIT.
#include "harness.h"

constexpr int ROUND_COUNT = 10;
static int handled_count;

static void count_signal(int number) { ADD(handled_count, 1); }

static void do_nothing(void) {}

static void check_rounds(int flags) {
    set_signal_handler(SIGCHLD, count_signal, SA_RESTART | flags);
    for (int round = 0; round < ROUND_COUNT; round++) {
        pid_t child = start_child(do_nothing);
        CHECK_EQ(waitpid(child, nullptr, 0), flags & SA_NOCLDWAIT ? -1 : child);
        CHECK_EQ(LOAD(handled_count), 1);
        STORE(handled_count, 0);
    }
}

int main(void) {
    stop_idle_threads(start_idle_threads(1));
    check_rounds(0);
    check_rounds(SA_NOCLDWAIT);
}
