/* epoll_server.c: the echo server rewritten as an event loop, with two calls for each request. */
#include "../../server/common.h"

#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int BUFFER_SIZE = 512;
constexpr int MAX_EVENTS = 256;

struct connection {
    int fd;
    size_t sent, received; /* the bytes of the buffer between these are still to be echoed */
    char buffer[BUFFER_SIZE];
};

static int poller;

static void register_descriptor(int fd, uint32_t events, struct connection *connection) {
    struct epoll_event event = {.events = events, .data.ptr = connection};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) != 0)
        err(1, "epoll_ctl");
}

static void accept_connection(int listener) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (connection == nullptr)
        err(1, "calloc");
    connection->fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK);
    if (connection->fd < 0)
        err(1, "accept");
    register_descriptor(connection->fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, connection);
} /* NOLINT(clang-analyzer-unix.Malloc): the epoll set holds the pointer */

/* Echoes until the socket would block. Returns whether the connection is still open. */
static bool echo_until_blocked(struct connection *connection, bool hung_up) {
    for (bool drained = false;;) {
        while (connection->sent < connection->received) {
            ssize_t size = send(connection->fd, connection->buffer + connection->sent,
                                connection->received - connection->sent, MSG_NOSIGNAL);
            if (size < 0)
                return errno == EAGAIN;
            connection->sent += size;
        }
        if (drained)
            return true;

        ssize_t size = recv(connection->fd, connection->buffer, BUFFER_SIZE, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        connection->sent = 0;
        connection->received = size;
        /* After a short read another would fail, unless an end of file is waiting behind it. */
        drained = size < BUFFER_SIZE && !hung_up;
    }
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: epoll_server PORT");
    raise_descriptor_limit();
    int listener = listen_on_loopback(parse_integer("PORT", argv[1], 0, UINT16_MAX));
    poller = epoll_create1(0);
    register_descriptor(listener, EPOLLIN, nullptr);

    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int ready = epoll_wait(poller, events, MAX_EVENTS, -1);
        if (ready < 0 && errno != EINTR)
            err(1, "epoll_wait");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (connection == nullptr) {
                accept_connection(listener);
            } else if (!echo_until_blocked(connection, events[i].events & EPOLLRDHUP)) {
                close(connection->fd);
                free(connection);
            }
        }
    }
}
