// A signal that every thread blocks never takes its default action, even if it comes just as a
// wait for it ends.
#include "harness.h"

enum { ROUND_COUNT = 2000 };
static int accepted_count;

static void wait_briefly(int i) {
    sigset_t fatal = make_signal_set(SIGTERM);
    while (LOAD(accepted_count) < ROUND_COUNT)
        if (sigtimedwait(&fatal, NULL, &(struct timespec){0, 1000}) == SIGTERM)
            ADD(accepted_count, 1);
}

int main(void) {
    mask_signal(SIG_BLOCK, SIGTERM);
    thread_group group = start_threads(1, wait_briefly);
    for (int round = 0; round < ROUND_COUNT; round++) {
        CHECK_EQ(kill(getpid(), SIGTERM), 0);
        while (LOAD(accepted_count) == round)
            usleep(10);
    }
    join_threads(group);
}
