// pthread_kill runs the handler on the target thread at once; its blocked read resumes under
// SA_RESTART and fails with EINTR without it.
#include "harness.h"

static __thread int thread_index = MANY_THREADS;
static int sockets[MANY_THREADS][2], handled_counts[MANY_THREADS + 1], returned_count;

static void count_signal(int sig) {
    ADD(handled_counts[thread_index], 1);
    if (sig == SIGUSR1)
        announce_blocking();
}

static void read_until_interrupted(int i) {
    char byte;
    thread_index = i;
    announce_blocking();
    CHECK_ERRNO(read(sockets[i][0], &byte, 1), EINTR);
    ADD(returned_count, 1);
    CHECK_EQ(LOAD(handled_counts[i]), 2);
}

int main(void) {
    set_signal_handler(SIGUSR1, count_signal, SA_RESTART);
    set_signal_handler(SIGUSR2, count_signal, 0);
    for (int i = 0; i < MANY_THREADS; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, read_until_interrupted);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
    wait_until_blocked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(LOAD(handled_counts[i]), 1);
    CHECK_EQ(LOAD(returned_count), 0);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR2), 0);
    join_threads(group);
    CHECK_EQ(handled_counts[MANY_THREADS], 0);
}
