// A signal that a thread has sent to its own process is pending by the time that the call returns.
// So main, which takes it, has run its handler before it reads what that thread writes next.
#include "harness.h"

enum { ROUND_COUNT = 12 };
static int sockets[2], handled_count;

static void count_signal(int signal) { ADD(handled_count, 1); }

static void signal_then_write(int i) {
    mask_signal(SIG_BLOCK, SIGUSR1);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (int round = 0; round < ROUND_COUNT; round++) {
        sleep_ms(25);
        CHECK_EQ(round % 3 == 0   ? kill(getpid(), SIGUSR1)
                 : round % 3 == 1 ? kill(0, SIGUSR1)
                                  : sigqueue(getpid(), SIGRTMIN, (union sigval){0}),
                 0);
        write_byte(sockets[1], 'x');
        read_byte(sockets[1]);
    }
}

static void check_rounds(void) {
    STORE(handled_count, 0);
    thread_group sender = start_threads(1, signal_then_write);
    for (int round = 0; round < ROUND_COUNT; round++) {
        read_byte(sockets[0]);
        CHECK_EQ(LOAD(handled_count), round + 1);
        write_byte(sockets[0], 'x');
    }
    join_threads(sender);
}

static void run_in_new_process_group(void) {
    CHECK_EQ(setpgid(0, 0), 0);
    open_unix_pair(sockets);
    set_signal_handler(SIGUSR1, count_signal, SA_RESTART);
    set_signal_handler(SIGRTMIN, count_signal, SA_RESTART);
    check_rounds();
    bind_to_kernel_thread();
    check_rounds();
}

int main(void) { CHECK_EQ(reap_child(start_child(run_in_new_process_group)), 0); }
