// A file in /proc that is kept open can be read for as long as the task that it describes exists.
//
// prints: using kernel threads
#include "support/filters.h"

static int open_fd;
static pthread_t main_thread;

static void read_after_main(int i) {
    char text[32] = "";
    CHECK_EQ(pthread_join(main_thread, NULL), 0);
    CHECK(pread(open_fd, text, sizeof text - 1, 0) > 0 && parse_number(text) == getpid());
    exit(0);
}

static void test_main_exit(void) {
    main_thread = pthread_self();
    start_threads(1, read_after_main);
    open_fd = open("/proc/self/stat", O_RDONLY);
    pthread_exit(NULL);
}

static void open_own_name(int i) {
    CHECK_EQ(prctl(PR_SET_NAME, "worker"), 0);
    open_fd = open("/proc/thread-self/comm", O_RDONLY | O_CLOEXEC);
    announce_blocking();
    pause();
}

static void test_fallback(void) {
    char text[32] = "";
    start_threads(1, open_own_name);
    wait_until_blocked(1);
    CHECK_EQ(read_byte(open_fd), 'w');
    forbid_syscall_in_all_threads(SYS_reboot);
    CHECK(read(open_fd, text, sizeof text - 1) > 0 && !strcmp(text, "orker\n"), "%s", text);
    CHECK_EQ(fcntl(open_fd, F_GETFD), FD_CLOEXEC);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(test_fallback)), 0);
    CHECK_EQ(reap_child(start_child(test_main_exit)), 0);
}
