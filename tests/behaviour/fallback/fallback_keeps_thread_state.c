// When the program installs a seccomp filter for all its threads, blocked ones keep their ids,
// masks, pending signals, held locks and partly completed writes.
//
// prints: using kernel threads
#include "support/filters.h"

enum { THREAD_COUNT = 16, SIZE = 1 << 20 };
static char data[SIZE], received[SIZE];
static int sockets[THREAD_COUNT][2];

static void write_with_state(int i) {
    pthread_mutex_t held_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    pid_t tid = gettid();
    mask_signal(SIG_BLOCK, SIGRTMIN + i);
    CHECK(!raise(SIGRTMIN + i) && !pthread_mutex_lock(&held_mutex));
    announce_blocking();
    CHECK_EQ(write(sockets[i][1], data, SIZE), SIZE);
    CHECK_EQ(prctl(PR_GET_SECCOMP), SECCOMP_MODE_FILTER);
    CHECK(gettid() == tid && !pthread_mutex_unlock(&held_mutex));
    for (int k = 0; k < THREAD_COUNT; k++)
        CHECK(is_masked(SIGRTMIN + k) == (k == i) && is_pending(SIGRTMIN + k) == (k == i));
}

int main(void) {
    for (int k = 0; k < SIZE; k++)
        data[k] = k % 251;
    for (int i = 0; i < THREAD_COUNT; i++)
        open_unix_pair(sockets[i]);
    thread_group readers = start_idle_threads(THREAD_COUNT),
                 writers = start_threads(THREAD_COUNT, write_with_state);
    wait_until_blocked(THREAD_COUNT);
    forbid_syscall_in_all_threads(SYS_reboot);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK(recv(sockets[i][0], received, SIZE, MSG_WAITALL) == SIZE &&
              !memcmp(received, data, SIZE));
    join_threads(writers);
    cancel_threads(readers);
}
