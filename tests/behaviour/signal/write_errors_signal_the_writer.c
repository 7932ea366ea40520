// SIGPIPE and SIGXFSZ go to the thread that wrote, before its write returns, or stay pending on it
// alone. MSG_NOSIGNAL prevents SIGPIPE, and by default it ends the process.
#include "harness.h"

enum { THREAD_COUNT = 16 };
static __thread volatile int last_signal;
static int broken_pipe[2], broken_socket[2], closing_pipe[2], file;

static void record_signal(int sig) { last_signal = sig; }

static void expect_signal(int sig) {
    CHECK_EQ(last_signal, sig);
    last_signal = 0;
}

static void write_with_errors(int i) {
    CHECK_ERRNO(write(broken_pipe[1], "x", 1), EPIPE);
    expect_signal(SIGPIPE);
    CHECK_ERRNO(write(broken_socket[1], "x", 1), EPIPE);
    expect_signal(SIGPIPE);
    CHECK_ERRNO(send(broken_socket[1], "x", 1, MSG_NOSIGNAL), EPIPE);
    expect_signal(0);
    CHECK_ERRNO(pwrite(file, "x", 1, 1 << 20), EFBIG);
    expect_signal(SIGXFSZ);

    mask_signal(SIG_BLOCK, SIGPIPE);
    announce_blocking();
    CHECK_ERRNO(write(closing_pipe[1], "x", 1), EPIPE);
    sleep_ms(2);
    CHECK(is_pending(SIGPIPE) && !last_signal);
    mask_signal(SIG_UNBLOCK, SIGPIPE);
    expect_signal(SIGPIPE);
}

static void write_without_handler(void) { run_in_thread(write_with_errors); }

int main(void) {
    CHECK(!pipe(broken_pipe) && !pipe(closing_pipe) && (file = creat("file", 0600)) >= 0);
    open_unix_pair(broken_socket);
    close(broken_pipe[0]);
    close(broken_socket[0]);
    fill_send_buffer(closing_pipe[1]);
    CHECK_EQ(reap_child(start_child(write_without_handler)), 128 + SIGPIPE);

    set_soft_limit(RLIMIT_FSIZE, 1 << 20);
    set_signal_handler(SIGPIPE, record_signal, 0);
    set_signal_handler(SIGXFSZ, record_signal, 0);
    thread_group group = start_threads(THREAD_COUNT, write_with_errors);
    wait_until_blocked(THREAD_COUNT);
    close(closing_pipe[0]);
    join_threads(group);
    expect_signal(0);
}
