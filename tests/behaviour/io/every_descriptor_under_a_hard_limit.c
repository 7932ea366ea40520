// With the soft limit at the hard one, a program can still open every number below it, by any call.
// And with the table full, a close does not end another thread's blocked read.
//
// may print: using kernel threads: the program needs every descriptor
#include "harness.h"
#include <sys/eventfd.h>

enum { LIMIT = 128 };
static int (*open_descriptor)(void);
static int pipe_fds[2];

static int call_open(void) { return open("/dev/null", O_RDONLY); }
static int call_dup(void) { return dup(2); }
static int call_socket(void) { return socket(AF_UNIX, SOCK_STREAM, 0); }
static int call_eventfd(void) { return eventfd(0, 0); }

static void fill_table(void) {
    for (int last_fd = open_descriptor(), fd; last_fd < LIMIT - 1; last_fd = fd)
        CHECK_EQ(fd = open_descriptor(), last_fd + 1);
    CHECK_ERRNO(open_descriptor(), EMFILE);
}

static void read_pipe(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(pipe_fds[0]), 'x');
}

static void test_blocked_reader(void) {
    CHECK_EQ(pipe(pipe_fds), 0);
    thread_group group = start_threads(1, read_pipe);
    wait_until_blocked(1);
    fill_table();
    CHECK_EQ(close(LIMIT - 1), 0); // frees a number for reading /proc
    wait_until_blocked(0);
    CHECK_EQ(open_descriptor(), LIMIT - 1);
    CHECK_EQ(close(pipe_fds[0]), 0);
    write_byte(pipe_fds[1], 'x');
    join_threads(group);
}

static void test_after_threads_exit(void) {
    stop_idle_threads(start_idle_threads(2));
    fill_table();
    for (int fd = LIMIT / 2; fd < LIMIT; fd++)
        close(fd);
    stop_idle_threads(start_idle_threads(MANY_THREADS));
}

// Many threads stay parked, even if the program then cannot open the last few numbers.
static void test_many_threads(void) {
    thread_group group = start_idle_threads(MANY_THREADS);
    while (open_descriptor() >= 0) {
    }
    CHECK_EQ(errno, EMFILE);
    for (int fd = LIMIT / 2; fd < LIMIT; fd++)
        close(fd);
    wait_until_parked(0);
    stop_idle_threads(group);
}

int main(void) {
    int (*open_functions[])(void) = {call_open, call_dup, call_socket, call_eventfd};
    CHECK_EQ(close_range(3, ~0U, 0), 0);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    for (int i = 0; i < ARRAY_SIZE(open_functions); i++) {
        open_descriptor = open_functions[i];
        CHECK_EQ(reap_child(start_child(test_blocked_reader)), 0);
    }
    CHECK_EQ(reap_child(start_child(test_after_threads_exit)), 0);
    CHECK_EQ(reap_child(start_child(test_many_threads)), 0);
}
