// Every system call that sends or receives stream data, behind one signature.
#pragma once
#include "harness.h"
#include <sys/sendfile.h>
#include <sys/uio.h>

struct transfer_call {
    const char *name;
    // Returns the byte count, or -1 with errno set.
    long (*transfer)(int fd, unsigned char *bytes, size_t size);
    bool needs_socket;
    bool waits_for_all; // blocks until all `size` bytes are transferred
};

// `bytes` as two buffers, which are also one message or two. The first is never empty.
struct split_buffer {
    struct iovec vector[2];
    int count;
};

static inline struct split_buffer split_in_half(unsigned char *bytes, size_t size) {
    size_t first_size = size - size / 2;
    return (struct split_buffer){{{bytes, first_size}, {bytes + first_size, size / 2}},
                                 size > 1 ? 2 : 1};
}

static inline long transfer_messages(int fd, struct split_buffer *buffer, bool is_send) {
    struct mmsghdr messages[] = {{{.msg_iov = &buffer->vector[0], .msg_iovlen = 1}},
                                 {{.msg_iov = &buffer->vector[1], .msg_iovlen = 1}}};
    int count = is_send ? sendmmsg(fd, messages, buffer->count, 0)
                        : recvmmsg(fd, messages, buffer->count, MSG_WAITALL, nullptr);
    return count < 0 ? -1L : messages[0].msg_len + (count > 1 ? messages[1].msg_len : 0);
}

static inline long receive_with_control(int fd, struct msghdr message) {
    long control[8];
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    return recvmsg(fd, &message, MSG_WAITALL);
}

static inline long send_from_file(int fd, const unsigned char *bytes, size_t size) {
    int file = memfd_create("payload", 0);
    CHECK_EQ(write(file, bytes, size), size);
    long count = sendfile(fd, file, &(off_t){0}, size);
    CHECK_EQ(close(file), 0);
    return count;
}

static inline long splice_through_pipe(int fd, unsigned char *bytes, size_t size, bool is_send) {
    int fds[2];
    CHECK(!pipe(fds) && fcntl(fds[1], F_SETPIPE_SZ, (int)size) > 0);
    if (is_send)
        CHECK_EQ(write(fds[1], bytes, size), size);
    long count = splice(is_send ? fds[0] : fd, nullptr, is_send ? fd : fds[1], nullptr, size, 0);
    if (!is_send && count > 0)
        CHECK_EQ(read(fds[0], bytes, count), count);
    CHECK(!close(fds[0]) && !close(fds[1]));
    return count;
}

// clang-format off
// X(name, needs_socket, waits_for_all, call)
#define SEND_CALLS(X) \
    X(write,           false, true,  write(fd, bytes, size)) \
    X(writev,          false, true,  writev(fd, buffer.vector, 2)) \
    X(pwritev2,        false, true,  pwritev2(fd, buffer.vector, 2, -1, 0)) \
    X(send,            true,  true,  send(fd, bytes, size, 0)) \
    X(sendmsg,         true,  true,  sendmsg(fd, &message, 0)) \
    X(sendmmsg,        true,  true,  transfer_messages(fd, &buffer, true)) \
    X(sendfile,        true,  true,  send_from_file(fd, bytes, size)) \
    X(splice_out,      true,  true,  splice_through_pipe(fd, bytes, size, true))

#define RECEIVE_CALLS(X) \
    X(read,            false, false, read(fd, bytes, size)) \
    X(readv,           false, false, readv(fd, buffer.vector, 2)) \
    X(preadv2,         false, false, preadv2(fd, buffer.vector, 2, -1, 0)) \
    X(splice_in,       false, false, splice_through_pipe(fd, bytes, size, false)) \
    X(recv,            true,  false, recv(fd, bytes, size, 0)) \
    X(recvmsg,         true,  false, recvmsg(fd, &message, 0)) \
    X(recv_waitall,    true,  true,  recv(fd, bytes, size, MSG_WAITALL)) \
    X(recvmsg_waitall, true,  true,  recvmsg(fd, &message, MSG_WAITALL)) \
    X(recvmsg_control, true,  true,  receive_with_control(fd, message)) \
    X(recvmmsg,        true,  true,  transfer_messages(fd, &buffer, false))

#define DEFINE_TRANSFER(name, needs_socket, waits_for_all, call) \
    static long transfer_with_##name(int fd, unsigned char *bytes, size_t size) { \
        struct split_buffer buffer = split_in_half(bytes, size); \
        [[maybe_unused]] struct msghdr message = {.msg_iov = buffer.vector, .msg_iovlen = 2}; \
        return call; \
    }
#define LIST_TRANSFER(name, needs_socket, waits_for_all, call) \
    {#name, transfer_with_##name, needs_socket, waits_for_all},

SEND_CALLS(DEFINE_TRANSFER)
RECEIVE_CALLS(DEFINE_TRANSFER)

static const struct transfer_call send_calls[] = {SEND_CALLS(LIST_TRANSFER)};
static const struct transfer_call receive_calls[] = {RECEIVE_CALLS(LIST_TRANSFER)};
// clang-format on
