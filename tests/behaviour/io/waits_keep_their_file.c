// accept, connect, epoll_wait, splice and reads of special files keep their file when another
// thread closes the descriptor, and complete when that file becomes ready. After a signal handler,
// those that restart look the number up again.
//
// prints: using kernel threads: .*seccomp
#include "support/close_matrix.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/un.h>
#include <termios.h>

// What a restarted read returns: the socket that reuses the number holds this many bytes.
enum { NEW_SIZE = 3 };

struct files {
    int fd;       // is closed during the call
    int peer_fd;  // makes the call complete
    int other_fd; // the second descriptor of a splice
    struct sockaddr_storage address;
    socklen_t address_size;
};

static void open_listener(struct files *files, int domain) {
    files->address.ss_family = domain;
    files->address_size = sizeof files->address;
    if (domain == AF_INET) {
        files->fd = open_bound_socket(SOCK_STREAM, (struct sockaddr_in *)&files->address);
    } else { // an address of this size asks for an unused abstract name
        files->fd = open_socket(AF_UNIX, SOCK_STREAM);
        CHECK_EQ(bind(files->fd, (struct sockaddr *)&files->address, sizeof(sa_family_t)), 0);
    }
    CHECK_EQ(getsockname(files->fd, (struct sockaddr *)&files->address, &files->address_size), 0);
    CHECK_EQ(listen(files->fd, 0), 0);
}

static long connect_socket(const struct files *files, int fd) {
    return connect(fd, (const struct sockaddr *)&files->address, files->address_size);
}

static void connect_client(struct files *files) {
    CHECK_EQ(connect_socket(files, open_socket(files->address.ss_family, SOCK_STREAM)), 0);
}

static void open_full_backlog(struct files *files, int domain) {
    open_listener(files, domain);
    connect_client(files);
    files->peer_fd = files->fd;
    CHECK_EQ(poll(&(struct pollfd){files->peer_fd, POLLIN, 0}, 1, -1), 1);
    files->fd = open_socket(domain, SOCK_STREAM);
}

static void open_tcp_server(struct files *files) { open_listener(files, AF_INET); }
static void open_unix_server(struct files *files) { open_listener(files, AF_UNIX); }
static void open_tcp_client(struct files *files) { open_full_backlog(files, AF_INET); }
static void open_unix_client(struct files *files) { open_full_backlog(files, AF_UNIX); }

static void open_pair(struct files *files, int type) {
    int pair[2];
    CHECK_EQ(socketpair(AF_UNIX, type, 0, pair), 0);
    files->fd = pair[0], files->peer_fd = pair[1];
}

static void open_datagram_pair(struct files *files) { open_pair(files, SOCK_DGRAM); }

static void open_with_one_datagram(struct files *files) {
    open_datagram_pair(files);
    write_byte(files->peer_fd, 'x');
}

static void open_epoll(struct files *files) {
    open_pair(files, SOCK_STREAM);
    int epoll = epoll_create1(0);
    CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, files->fd, &(struct epoll_event){EPOLLIN}), 0);
    files->fd = epoll;
}

static void open_eventfd(struct files *files) {
    files->fd = eventfd(0, 0);
    files->peer_fd = dup(files->fd);
}

static void open_terminal(struct files *files) {
    files->peer_fd = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK_EQ(unlockpt(files->peer_fd), 0);
    files->fd = open(ptsname(files->peer_fd), O_RDWR | O_NOCTTY);
}

// The splice waits for its input, and loses the number of its output.
static void open_splice_output(struct files *files) {
    int input[2];
    CHECK_EQ(pipe(input), 0);
    open_pair(files, SOCK_STREAM);
    files->other_fd = input[0], files->peer_fd = input[1];
}

static long call_accept(struct files *files) {
    return accept(files->fd, nullptr, nullptr) < 0 ? -1 : 0;
}
static long call_accept4(struct files *files) {
    return accept4(files->fd, nullptr, nullptr, SOCK_CLOEXEC) < 0 ? -1 : 0;
}
static long call_connect(struct files *files) { return connect_socket(files, files->fd); }
static long call_read(struct files *files) { return read(files->fd, &(uint64_t){0}, 8); }

static long receive_two_datagrams(struct files *files) {
    struct mmsghdr message = {{.msg_iov = &(struct iovec){&(uint64_t){0}, 8}, .msg_iovlen = 1}};
    return recvmmsg(files->fd, (struct mmsghdr[]){message, message}, 2, 0, nullptr);
}

static long call_epoll_wait(struct files *files) {
    return epoll_wait(files->fd, &(struct epoll_event){}, 1, -1);
}

static long call_epoll_pwait(struct files *files) {
    return epoll_pwait(files->fd, &(struct epoll_event){}, 1, 3600'000, &(sigset_t){});
}

static long call_splice(struct files *files) {
    return splice(files->other_fd, nullptr, files->fd, nullptr, 8, 0);
}

static void accept_client(struct files *files) {
    CHECK(accept(files->peer_fd, nullptr, nullptr) >= 0);
}

// Eight bytes are a line for a terminal and a value for an eventfd.
static void write_to_peer(struct files *files) {
    CHECK_EQ(write(files->peer_fd, "1234567\n", 8), 8);
}

static const struct test_case {
    const char *name;
    void (*open)(struct files *);
    long (*call)(struct files *);
    void (*complete)(struct files *);
    long result;
    long result_after_handler; // if the number is reused
} cases[] = {
    {"TCP accept", open_tcp_server, call_accept, connect_client, 0, -EINVAL},
    {"UNIX accept4", open_unix_server, call_accept4, connect_client, 0, -EINVAL},
    {"TCP connect", open_tcp_client, call_connect, accept_client, 0, -EINVAL},
    {"UNIX connect", open_unix_client, call_connect, accept_client, 0, -EISCONN},
    {"epoll_wait", open_epoll, call_epoll_wait, write_to_peer, 1, -EINTR},
    {"epoll_pwait", open_epoll, call_epoll_pwait, write_to_peer, 1, -EINTR},
    {"splice", open_splice_output, call_splice, write_to_peer, 8, 8},
    {"datagram read", open_datagram_pair, call_read, write_to_peer, 8, NEW_SIZE},
    {"datagram recvmmsg", open_with_one_datagram, receive_two_datagrams, write_to_peer, 2, 1},
    {"eventfd read", open_eventfd, call_read, write_to_peer, 8, NEW_SIZE},
    {"terminal read", open_terminal, call_read, write_to_peer, 8, NEW_SIZE},
};

static struct files case_files[ARRAY_SIZE(cases)];
static int new_peers[ARRAY_SIZE(cases)], has_completed[ARRAY_SIZE(cases)];

static void make_call(int index) {
    const struct test_case *test = &cases[index];
    bool is_interrupted = variant.runs_handler;
    long expected = is_interrupted ? test->result_after_handler : test->result;
    bool restarts = expected != -EINTR && test->call != receive_two_datagrams;
    if (is_interrupted && restarts && !variant.reuses_number)
        expected = -EBADF;
    announce_blocking();
    long result = test->call(&case_files[index]);
    result = result < 0 ? -errno : result;
    CHECK(result == expected, "%s: %s returned %ld, expected %ld", variant.name, test->name, result,
          expected);
    CHECK(is_interrupted || LOAD(has_completed[index]), "%s: %s returned early", variant.name,
          test->name);
}

static void close_descriptor(int index) {
    new_peers[index] = close_and_reuse(case_files[index].fd);
    if (variant.reuses_number)
        CHECK_EQ(write(new_peers[index], "new", NEW_SIZE), NEW_SIZE);
}

static void test_waits(void) {
    bool is_interrupted = variant.runs_handler;
    for (int i = 0; i < ARRAY_SIZE(cases); i++)
        cases[i].open(&case_files[i]);
    thread_group callers = start_threads(ARRAY_SIZE(cases), make_call);
    close_under_blocked_calls(callers, close_descriptor);
    for (int i = 0; i < ARRAY_SIZE(cases); i++) {
        STORE(has_completed[i], 1);
        // A restarted call that remains blocked still needs its event.
        if (!is_interrupted || cases[i].call == call_splice || cases[i].complete == accept_client)
            cases[i].complete(&case_files[i]);
    }
    join_threads(callers);
    for (int i = 0; i < ARRAY_SIZE(cases) && variant.reuses_number && !is_interrupted; i++) {
        char bytes[8];
        CHECK(recv(case_files[i].fd, bytes, sizeof bytes, MSG_DONTWAIT) == NEW_SIZE &&
                  recv(new_peers[i], bytes, sizeof bytes, MSG_DONTWAIT) < 0,
              "%s: %s used the new file", variant.name, cases[i].name);
    }
}

int main(void) { run_close_matrix(test_waits); }
