// The ways to wait for a descriptor. Each returns what its system call does.
#include "matrix.h"
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>

char write_payload[LARGE_WRITE_SIZE];

// The case's buffer, in two halves.
struct halves {
    struct iovec vector[2];
};

static struct iovec get_buffer(struct test_case *test) {
    if (test->call->direction == WRITING)
        return (struct iovec){write_payload, test->write_size};
    // A signalfd and inotify need room for a whole record.
    return (struct iovec){test->bytes,
                          test->file->traits & HAS_PEER ? READ_SIZE : sizeof test->bytes};
}

static struct halves split_buffer(struct test_case *test) {
    struct iovec buffer = get_buffer(test);
    size_t half = buffer.iov_len / 2;
    return (struct halves){{{buffer.iov_base, half}, {(char *)buffer.iov_base + half, half}}};
}

static long call_read(struct test_case *test, int flags) {
    return read(test->fd, test->bytes, get_buffer(test).iov_len);
}
static long call_readv(struct test_case *test, int flags) {
    return readv(test->fd, split_buffer(test).vector, 2);
}
static long call_recv(struct test_case *test, int flags) {
    return recv(test->fd, test->bytes, READ_SIZE, flags);
}
static long call_write(struct test_case *test, int flags) {
    return write(test->fd, write_payload, test->write_size);
}
static long call_writev(struct test_case *test, int flags) {
    return writev(test->fd, split_buffer(test).vector, 2);
}
static long call_send(struct test_case *test, int flags) {
    return send(test->fd, write_payload, test->write_size, flags);
}
static long call_sendmsg(struct test_case *test, int flags) {
    struct halves halves = split_buffer(test);
    return sendmsg(test->fd, &(struct msghdr){.msg_iov = halves.vector, .msg_iovlen = 2}, flags);
}

static long call_recvmsg(struct test_case *test, int flags) {
    long control[16];
    struct halves halves = split_buffer(test);
    struct msghdr message = {.msg_iov = halves.vector,
                             .msg_iovlen = 2,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    long result = recvmsg(test->fd, &message, flags);
    sprintf(test->details, "flags %x control %zu", message.msg_flags, message.msg_controllen);
    return result;
}

// Returns the number of bytes.
static long call_batch(struct test_case *test, int flags) {
    struct halves halves = split_buffer(test);
    struct mmsghdr messages[2] = {{{.msg_iov = &halves.vector[0], .msg_iovlen = 1}},
                                  {{.msg_iov = &halves.vector[1], .msg_iovlen = 1}}};
    bool reads = test->call->direction == READING;
    int count = reads ? recvmmsg(test->fd, messages, 2, flags, nullptr)
                      : sendmmsg(test->fd, messages, 2, flags);
    if (reads)
        sprintf(test->details, "%d messages, the first of %u", count, messages[0].msg_len);
    return count < 0 ? -1L : messages[0].msg_len + messages[1].msg_len;
}

// Closes `fd`, and returns `result` with errno as it was.
static long close_and_return(int fd, long result) {
    int error = errno;
    CHECK_EQ(close(fd), 0);
    errno = error;
    return result;
}

static long call_splice(struct test_case *test, int flags) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    long result = splice(test->fd, nullptr, ends[1], nullptr, READ_SIZE, 0);
    CHECK(result <= 0 || read(ends[0], test->bytes, READ_SIZE) == result);
    return close_and_return(ends[0], close_and_return(ends[1], result));
}

static long call_accept(struct test_case *test, int flags) {
    int fd = accept(test->fd, nullptr, nullptr);
    return fd < 0 ? -1 : close_and_return(fd, 1);
}

static long call_poll(struct test_case *test, int flags) {
    return poll(&(struct pollfd){test->fd, test->call->direction == READING ? POLLIN : POLLOUT, 0},
                1, -1);
}

static long call_select(struct test_case *test, int flags) {
    unsigned long set[256] = {};
    CHECK(test->fd < 64 * ARRAY_SIZE(set));
    set[test->fd / 64] = 1UL << test->fd % 64;
    return select(test->fd + 1, (fd_set *)set, nullptr, nullptr, nullptr);
}

static long call_epoll_wait(struct test_case *test, int flags) {
    struct epoll_event event = {EPOLLIN};
    int set_fd = epoll_create1(0);
    CHECK_EQ(epoll_ctl(set_fd, EPOLL_CTL_ADD, test->fd, &event), 0);
    return close_and_return(set_fd, epoll_wait(set_fd, &event, 1, -1));
}

const struct call_type call_types[] = {
    {"read", READING, 0, false, false, call_read},
    {"readv", READING, HAS_PEER, false, false, call_readv},
    {"recv", READING, IS_SOCKET | HAS_PEER, true, false, call_recv},
    {"recvmsg", READING, IS_SOCKET | HAS_PEER, true, false, call_recvmsg},
    {"recvmmsg", READING, IS_SOCKET | HAS_PEER, true, false, call_batch},
    {"splice", READING, IS_STREAM, false, false, call_splice},
    {"accept", READING, IS_LISTENER, false, false, call_accept},
    {"poll", READING, 0, false, true, call_poll},
    {"select", READING, 0, false, true, call_select},
    {"epoll_wait", READING, 0, false, true, call_epoll_wait},
    {"write", WRITING, IS_WRITABLE, false, false, call_write},
    {"writev", WRITING, IS_WRITABLE, false, false, call_writev},
    {"send", WRITING, IS_WRITABLE | IS_SOCKET, true, false, call_send},
    {"sendmsg", WRITING, IS_WRITABLE | IS_SOCKET, true, false, call_sendmsg},
    {"sendmmsg", WRITING, IS_WRITABLE | IS_SOCKET, true, false, call_batch},
    {"poll for output", WRITING, IS_WRITABLE, false, true, call_poll},
};
const int call_type_count = ARRAY_SIZE(call_types);
