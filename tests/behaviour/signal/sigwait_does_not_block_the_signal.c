// Waiting for a signal without blocking it does not suspend its default action: an ignored signal
// is dropped and a fatal one kills. One that dumps core is taken. A blocked one shows in ShdPnd.
#include "harness.h"

static int signal_number, is_for_thread, waiter_tid;

static void wait_for_signal(int index) {
    sigset_t set = make_signal_set(signal_number);
    sigaddset(&set, SIGRTMIN);
    STORE(waiter_tid, gettid());
    _exit(sigwaitinfo(&set, nullptr));
}

static bool is_sleeping(int tid) {
    char path[64], line[128] = {};
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, line, sizeof line - 1) > 0 && !close(fd));
    return strstr(line, ") S");
}

static void send_to_waiter(void) {
    mask_signal(SIG_BLOCK, SIGRTMIN);
    start_threads(1, wait_for_signal);
    WAIT_UNTIL(LOAD(waiter_tid) && is_sleeping(waiter_tid));
    CHECK_EQ(is_for_thread ? tgkill(getpid(), waiter_tid, signal_number)
                           : kill(waiter_tid, signal_number),
             0);
    if (signal_number == SIGURG)
        CHECK_EQ(tgkill(getpid(), waiter_tid, SIGRTMIN), 0);
    pause();
}

static void check_status(int number, int expected_status) {
    signal_number = number;
    CHECK_EQ(reap_child(start_child(send_to_waiter)), expected_status);
}

static void check_shared_pending_set(void) {
    stop_idle_threads(start_idle_threads(1));
    mask_signal(SIG_BLOCK, SIGHUP);
    CHECK_EQ(kill(getpid(), SIGHUP), 0);
    CHECK_EQ(read_status_field("/proc/self/status", "ShdPnd:"), 1);
}

int main(void) {
    for (is_for_thread = 0; is_for_thread < 2; is_for_thread++) {
        check_status(SIGURG, SIGRTMIN);
        check_status(SIGTERM, 128 + SIGTERM);
        check_status(SIGQUIT, SIGQUIT);
    }
    check_shared_pending_set();
}
