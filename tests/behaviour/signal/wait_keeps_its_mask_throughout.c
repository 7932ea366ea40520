// A signal that a wait's own mask blocks stays pending until the wait ends, whatever else is done
// to the thread meanwhile.
#include "harness.h"

static int pipe_fds[2], handled_count;
static pid_t waiter_tid;

static void count_signal(int signal) { ADD(handled_count, 1); }

static void wait_with_mask(int i) {
    sigset_t blocked = make_signal_set(SIGUSR1);
    STORE(waiter_tid, gettid());
    announce_blocking();
    CHECK_EQ(ppoll(&(struct pollfd){pipe_fds[0], POLLIN}, 1, NULL, &blocked), 1);
    CHECK_EQ(LOAD(handled_count), 1);
}

int main(void) {
    CHECK_EQ(pipe(pipe_fds), 0);
    set_signal_handler(SIGUSR1, count_signal, 0);
    thread_group waiter = start_threads(1, wait_with_mask);
    wait_until_blocked(1);
    CHECK_EQ(pthread_kill(waiter.threads[0].id, SIGUSR1), 0);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2};
    timer_t timer;
    event._sigev_un._tid = LOAD(waiter_tid);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    sleep_ms(30);
    CHECK_EQ(LOAD(handled_count), 0);
    write_byte(pipe_fds[1], 'x');
    join_threads(waiter);
}
