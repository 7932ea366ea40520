// When a number is reused, reads of it follow the new file's type, O_NONBLOCK flag and timeout, and
// nothing that was true of the old file, whichever way that was closed.
#include "support/close_methods.h"

// Each function leaves the descriptor under test, which has the lowest free number, in fds[0].
static void open_pipe(int fds[2]) { CHECK_EQ(pipe(fds), 0); }
static void open_nonblocking_pipe(int fds[2]) { CHECK_EQ(pipe2(fds, O_NONBLOCK), 0); }
static void open_seqpacket(int fds[2]) { CHECK_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds), 0); }

static void open_tcp(int fds[2]) {
    int pair[2];
    open_tcp_pair(pair);
    fds[0] = pair[1], fds[1] = pair[0];
}

static void open_nonblocking_socket(int fds[2]) {
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
}

static void open_socket_with_timeout(int fds[2]) {
    struct timeval timeout = {0, 1000};
    open_unix_pair(fds);
    CHECK_EQ(setsockopt(fds[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
}

static void open_regular_file(int fds[2]) {
    char path[32];
    fds[0] = memfd_create("file", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fds[0]);
    CHECK((fds[1] = open(path, O_WRONLY)) >= 0);
}

enum { BLOCKS = 1 };

static const struct file_type {
    const char *name;
    void (*open)(int fds[2]);
    long result_if_empty; // of a read: BLOCKS, zero or a negative errno
} types[] = {
    {"pipe", open_pipe, BLOCKS},
    {"UNIX stream", open_unix_pair, BLOCKS},
    {"seqpacket", open_seqpacket, BLOCKS},
    {"TCP", open_tcp, BLOCKS},
    {"nonblocking pipe", open_nonblocking_pipe, -EAGAIN},
    {"nonblocking socket", open_nonblocking_socket, -EAGAIN},
    {"socket with timeout", open_socket_with_timeout, -EAGAIN},
    {"regular file", open_regular_file, 0},
};

static enum close_method method;
static char context[128];
static int peer_fd;

// Sleeps for longer than the timeout above, so that a read that used it would fail.
static void write_after_delay(int index) {
    sleep_ms(5);
    write_byte(peer_fd, 'x');
}

static void check_reads(const struct file_type *type, const int fds[2]) {
    char bytes[8];
    long count;
    write_byte(fds[1], 'a');
    write_byte(fds[1], 'b');
    for (long total = 0; total < 2; total += count) // a short read leaves a seqpacket socket ready
        CHECK((count = read(fds[0], bytes, sizeof bytes)) > 0, "%s: %s", context, type->name);
    peer_fd = fds[1];
    thread_group writer = start_threads(type->result_if_empty == BLOCKS, write_after_delay);
    count = read(fds[0], bytes, sizeof bytes);
    CHECK((count < 0 ? -errno : count) == type->result_if_empty, "%s: %s returned %ld", context,
          type->name, count);
    join_threads(writer);
}

static void check_reuse(const struct file_type *old_type, const struct file_type *new_type) {
    int old_fds[2], new_fds[2] = {-1, -1};
    snprintf(context, sizeof context, "%s of %s, then %s", close_method_names[method],
             old_type->name, new_type->name);
    old_type->open(old_fds);
    check_reads(old_type, old_fds);
    if (is_atomic_replacement(method))
        new_type->open(new_fds);
    close_by_method(method, old_fds[0], new_fds[0]);
    if (is_atomic_replacement(method))
        new_fds[0] = old_fds[0];
    else
        new_type->open(new_fds);
    CHECK_EQ(new_fds[0], old_fds[0]);
    check_reads(new_type, new_fds);
    CHECK(!close(old_fds[1]) && !close(new_fds[0]) && !close(new_fds[1]));
}

static void check_all_pairs(void) {
    open_tcp((int[2]){}); // opens the listener, which would otherwise take the number under test
    start_idle_threads(2);
    for (int i = 0; i < ARRAY_SIZE(types); i++)
        for (int j = 0; j < ARRAY_SIZE(types); j++)
            check_reuse(&types[i], &types[j]);
}

int main(void) {
    pid_t children[CLOSE_METHOD_COUNT];
    for (method = 0; method < CLOSE_METHOD_COUNT; method++)
        children[method] = start_child(check_all_pairs);
    for (int i = 0; i < CLOSE_METHOD_COUNT; i++)
        CHECK_EQ(reap_child(children[i]), 0);
}
