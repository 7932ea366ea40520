// Another process wakes a futex in shared memory, even if its word changes and changes back as the
// wait begins.
#include "harness.h"
#include <linux/futex.h>

enum { WAIT_COUNT = 20000, MAX_DURATION_MS = 3000 };
static int *word, finished_count;

static void toggle_and_wake(void) {
    CHECK_EQ(prctl(PR_SET_PDEATHSIG, SIGKILL), 0);
    for (;;) {
        for (int i = 0; i < 100; i++)
            STORE(*word, i % 2);
        STORE(*word, 0);
        syscall(SYS_futex, word, FUTEX_WAKE, 2);
    }
}

static void wait_repeatedly(int i) {
    int operation = i ? FUTEX_WAIT_BITSET : FUTEX_WAIT;
    long deadline = get_time_ms() + MAX_DURATION_MS; // under load, each wait can take a time slice
    for (int round = 0; round < WAIT_COUNT && get_time_ms() < deadline; round++)
        CHECK(!syscall(SYS_futex, word, operation, 0, NULL, NULL, FUTEX_BITSET_MATCH_ANY) ||
              errno == EAGAIN);
    ADD(finished_count, 1);
}

int main(void) {
    word = map_shared_memory(sizeof *word);
    pid_t waker = start_child(toggle_and_wake);
    thread_group waiters = start_threads(2, wait_repeatedly);
    WAIT_UNTIL(LOAD(finished_count) == 2, "%d of 2 finished", LOAD(finished_count));
    join_threads(waiters);
    CHECK_EQ(kill(waker, SIGKILL), 0);
    CHECK_EQ(reap_child(waker), 128 + SIGKILL);
}
