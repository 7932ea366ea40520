// A signal that only the mask of ppoll or pselect unblocks ends the call, at whatever instant of
// the call it comes. The many descriptors make the kernel's scan long enough for the signal to
// arrive during it.
#include "harness.h"
#include <sys/select.h>

enum { ROUND_COUNT = 3000, FD_COUNT = 300 };

static struct pollfd idle_queries[FD_COUNT];
static fd_set idle_set;
static int current_round;
static volatile int handled_count;

static void count_signal(int sig) { handled_count++; }

static void wait_each_round(int i) {
    sigset_t wait_mask = make_signal_set(SIGUSR2);
    for (int round = 1; round <= ROUND_COUNT; round++) {
        fd_set set = idle_set;
        STORE(current_round, round);
        CHECK_ERRNO(round % 2 ? ppoll(idle_queries, FD_COUNT, NULL, &wait_mask)
                              : pselect(FD_SETSIZE, &set, NULL, NULL, NULL, &wait_mask),
                    EINTR);
        CHECK_EQ(handled_count, round);
    }
}

int main(void) {
    int pipe_fds[2];
    CHECK_EQ(pipe(pipe_fds), 0);
    for (int i = 0; i < FD_COUNT; i++) {
        idle_queries[i] = (struct pollfd){dup(pipe_fds[0]), POLLIN, 0};
        CHECK(idle_queries[i].fd >= 0);
        FD_SET(idle_queries[i].fd, &idle_set);
    }
    set_signal_handler(SIGUSR1, count_signal, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGUSR1);
    thread_group waiter = start_threads(1, wait_each_round);
    for (int round = 1; round <= ROUND_COUNT; round++) {
        while (LOAD(current_round) < round)
            sched_yield();
        for (volatile int spin = round % 100 * 100; spin; spin--) {
        }
        CHECK_EQ(pthread_kill(waiter.threads[0].id, SIGUSR1), 0);
    }
    join_threads(waiter);
}
