// A thread can call daemon. The old process ends, and the new one can start threads.
#include "harness.h"

static int report_pipe[2];

static void call_daemon(int i) {
    CHECK_EQ(daemon(1, 1), 0);
    alarm(HANG_TIMEOUT_MS / 1000); // it has left the process group that the runner cleans up
    CHECK(getsid(0) == getpid() && gettid() == getpid());
    stop_idle_threads(start_idle_threads(MANY_THREADS));
    write_byte(report_pipe[1], 'd');
}

static void run_server(void) {
    start_idle_threads(8);
    run_in_thread(call_daemon);
    CHECK(0, "the old process continued");
}

int main(void) {
    CHECK_EQ(pipe(report_pipe), 0);
    CHECK_EQ(reap_child(start_child(run_server)), 0);
    close(report_pipe[1]);
    CHECK_EQ(read_byte(report_pipe[0]), 'd');
    CHECK_EQ(read(report_pipe[0], &(char){0}, 1), 0); // it ends with its last thread
}
