// Pipes and loopback sockets, with every result checked.
#pragma once
#include "check.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

static inline void write_byte(int fd, char byte) { CHECK_EQ(write(fd, &byte, 1), 1); }
static inline char read_byte(int fd) {
    char byte;
    // NOLINTNEXTLINE(*.BlockInCriticalSection): tests block while they hold locks
    CHECK_EQ(read(fd, &byte, 1), 1);
    return byte;
}

static inline void open_unix_pair(int fd[2]) {
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fd), 0);
}

// Writes until the next write would block.
static inline void fill_send_buffer(int fd) {
    static const char zeros[4096] = {0};
    int flags = fcntl(fd, F_GETFL);
    CHECK_EQ(fcntl(fd, F_SETFL, flags | O_NONBLOCK), 0);
    while (write(fd, zeros, sizeof zeros) > 0) {
    }
    CHECK_EQ(errno, EAGAIN);
    CHECK_EQ(fcntl(fd, F_SETFL, flags), 0);
}

static inline int open_socket(int domain, int type) {
    int fd = socket(domain, type, 0);
    CHECK(fd >= 0);
    return fd;
}

// A socket bound to a free port of 127.0.0.1; its address is left in *address.
static inline int open_bound_socket(int type, struct sockaddr_in *address) {
    int fd = open_socket(AF_INET, type);
    socklen_t length = sizeof *address;
    memset(address, 0, length);
    address->sin_family = AF_INET;
    address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    CHECK_EQ(bind(fd, (struct sockaddr *)address, length), 0);
    CHECK_EQ(getsockname(fd, (struct sockaddr *)address, &length), 0);
    return fd;
}

static inline int open_tcp_listener(struct sockaddr_in *address) {
    int fd = open_bound_socket(SOCK_STREAM, address);
    CHECK_EQ(listen(fd, 1024), 0);
    return fd;
}

static inline int open_tcp_connection(const struct sockaddr_in *address) {
    int fd = open_socket(AF_INET, SOCK_STREAM);
    CHECK_EQ(connect(fd, (const struct sockaddr *)address, sizeof *address), 0);
    return fd;
}

// Keeps a listener open. One caller at a time.
static inline void open_tcp_pair(int fd[2]) {
    static struct sockaddr_in address;
    static int listener = -1;
    if (listener < 0)
        listener = open_tcp_listener(&address);
    fd[1] = open_tcp_connection(&address);
    CHECK((fd[0] = accept(listener, NULL, NULL)) >= 0);
}

static inline void set_socket_option(int fd, int name, int value) {
    CHECK_EQ(setsockopt(fd, SOL_SOCKET, name, &value, sizeof value), 0);
}

// SCM_RIGHTS: sends `fd` over `socket_fd`, or receives one when fd < 0.
static inline int pass_fd(int socket_fd, int fd) {
    union {
        char bytes[CMSG_SPACE(sizeof(int))];
        size_t align;
    } control;
    char byte = 'f';
    struct iovec iov = {&byte, 1};
    struct msghdr message;
    memset(&message, 0, sizeof message);
    memset(&control, 0, sizeof control);
    message.msg_iov = &iov;
    message.msg_iovlen = 1;
    message.msg_control = control.bytes;
    message.msg_controllen = sizeof control.bytes;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (fd < 0) {
        CHECK_EQ(recvmsg(socket_fd, &message, 0), 1);
        CHECK_EQ(header->cmsg_type, SCM_RIGHTS);
        memcpy(&fd, CMSG_DATA(header), sizeof fd);
    } else {
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
        CHECK_EQ(sendmsg(socket_fd, &message, 0), 1);
    }
    return fd;
}
