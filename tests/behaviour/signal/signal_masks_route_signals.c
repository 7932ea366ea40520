// Signal masks are per thread and inherited: a process signal goes to the one thread that accepts
// it or sigwaits for it, and a masked thread signal stays pending until that thread unmasks it.
#include "harness.h"

enum { THREAD_COUNT = 40, UNMASKED_INDEX = 17 };
static __thread volatile int thread_index = -1, usr2_count;
static int pipe_fds[2], usr1_thread_index = -2;

static void record_signal(int sig) {
    if (sig == SIGUSR1)
        STORE(usr1_thread_index, thread_index);
    else
        usr2_count++;
}

static void check_masks(int i) {
    sigset_t pending;
    thread_index = i;
    CHECK(is_masked(SIGUSR1) && is_masked(SIGUSR2) && is_masked(SIGTERM) && !is_masked(SIGHUP));
    if (i == UNMASKED_INDEX)
        mask_signal(SIG_UNBLOCK, SIGUSR1);
    announce_blocking();
    read_byte(pipe_fds[0]);
    CHECK_EQ(is_masked(SIGUSR1), i != UNMASKED_INDEX);
    sigpending(&pending);
    CHECK_EQ(sigismember(&pending, SIGUSR2), i % 2);
    CHECK_EQ(usr2_count, 0);
    mask_signal(SIG_UNBLOCK, SIGUSR2);
    CHECK_EQ(usr2_count, i % 2);
}

static void wait_for_sigterm(int i) {
    sigset_t set = make_signal_set(SIGTERM);
    int sig;
    announce_blocking();
    CHECK_EQ(sigwait(&set, &sig), 0);
    CHECK_EQ(sig, SIGTERM);
}

int main(void) {
    CHECK_EQ(pipe(pipe_fds), 0);
    set_signal_handler(SIGUSR1, record_signal, SA_RESTART);
    set_signal_handler(SIGUSR2, record_signal, SA_RESTART);
    mask_signal(SIG_SETMASK, SIGUSR1);
    mask_signal(SIG_BLOCK, SIGUSR2);
    mask_signal(SIG_BLOCK, SIGTERM);
    thread_group group = start_threads(THREAD_COUNT, check_masks),
                 sigwait_thread = start_threads(1, wait_for_sigterm);
    wait_until_blocked(THREAD_COUNT + 1);
    kill(getpid(), SIGUSR1);
    WAIT_UNTIL(LOAD(usr1_thread_index) != -2);
    CHECK_EQ(usr1_thread_index, UNMASKED_INDEX);
    kill(getpid(), SIGTERM);
    join_threads(sigwait_thread);
    for (int i = 1; i < THREAD_COUNT; i += 2)
        pthread_kill(group.threads[i].id, SIGUSR2);
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(pipe_fds[1], 'x');
    join_threads(group);
}
