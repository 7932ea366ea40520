// With no thread masking it, SIGALRM goes to the main thread and interrupts its accept; the others
// stay blocked.
#include "harness.h"

static __thread int is_main;
static int pipe_fds[2], ran_on_main = -1;

static void record_thread(int sig) { STORE(ran_on_main, is_main); }

static void wait_for_release(int i) {
    announce_blocking();
    read_byte(pipe_fds[0]);
}

static void start_alarm(int i) {
    wait_until_blocked(1);
    CHECK_EQ(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL), 0);
}

int main(void) {
    struct sockaddr_in address;
    int listener = open_tcp_listener(&address);
    is_main = 1;
    CHECK_EQ(pipe(pipe_fds), 0);
    set_signal_handler(SIGALRM, record_thread, 0);
    thread_group group = start_threads(MANY_THREADS, wait_for_release);
    wait_until_parked(MANY_THREADS);
    thread_group starter = start_threads(1, start_alarm);
    announce_blocking();
    CHECK_ERRNO(accept(listener, NULL, NULL), EINTR);
    CHECK_EQ(LOAD(ran_on_main), 1);
    join_threads(starter);
    for (int i = 0; i < MANY_THREADS; i++)
        write_byte(pipe_fds[1], 'x');
    join_threads(group);
}
