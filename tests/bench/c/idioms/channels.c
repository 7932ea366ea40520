/* channels.c: two threads that pass a message back and forth through descriptors. */
#include "../../../server/common.h"
#include "idiom.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

constexpr int MESSAGE_BYTES = sizeof(uint64_t); /* what an eventfd takes */
constexpr int BULK_BYTES = 64 << 10;
constexpr int TIMEOUT_SECONDS = 60;

/* Worker n reads from endpoints[n] what the other worker writes to its own endpoint. */
static struct endpoint {
    int input_fd, output_fd, epoll_fd;
    FILE *input_stream;
} endpoints[2];
static int listener;
static struct sockaddr_in listener_address;

static void send_message(int worker_index) {
    CHECK(write(endpoints[worker_index].output_fd, "message\n", MESSAGE_BYTES) == MESSAGE_BYTES);
}

/* Also sends the first message, to worker 0. */
static void connect_endpoints(int input_0, int output_0, int input_1, int output_1) {
    endpoints[0] = (struct endpoint){input_0, output_0};
    endpoints[1] = (struct endpoint){input_1, output_1};
    send_message(1);
}

static void connect_sockets(int fd_0, int fd_1) { connect_endpoints(fd_0, fd_0, fd_1, fd_1); }

static void open_pipes() {
    int to_0[2], to_1[2];
    CHECK(!pipe(to_0) && !pipe(to_1));
    connect_endpoints(to_0[0], to_1[1], to_1[0], to_0[1]);
}

static void open_eventfds() {
    int to_0 = eventfd(0, 0), to_1 = eventfd(0, 0);
    connect_endpoints(to_0, to_1, to_1, to_0);
}

static void open_unix_sockets() {
    int fds[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    connect_sockets(fds[0], fds[1]);
}

static struct sockaddr_in get_local_address(int fd) {
    struct sockaddr_in address;
    CHECK(!getsockname(fd, &address, &(socklen_t){sizeof address}));
    return address;
}

static int connect_socket(int type, struct sockaddr_in address) {
    int fd = socket(AF_INET, type, 0);
    CHECK(fd >= 0 && !connect(fd, &address, sizeof address));
    return fd;
}

static void open_udp() {
    struct sockaddr_in address = make_loopback_address(0);
    int server = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(server >= 0 && !bind(server, &address, sizeof address));
    int client = connect_socket(SOCK_DGRAM, get_local_address(server));
    address = get_local_address(client);
    CHECK(!connect(server, &address, sizeof address));
    connect_sockets(server, client);
}

static void open_listener() {
    listener = listen_on_loopback(0);
    listener_address = get_local_address(listener);
}

static void open_tcp() {
    open_listener();
    int client = connect_socket(SOCK_STREAM, listener_address);
    CHECK(!setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    int server = accept(listener, nullptr, nullptr);
    CHECK(server >= 0);
    connect_sockets(client, server);
}

static void open_duplicated_tcp() {
    open_tcp();
    for (int i = 0; i < 2; i++)
        CHECK((endpoints[i].input_fd = dup(endpoints[i].output_fd)) >= 0);
}

static void open_tcp_and_fork() {
    open_tcp();
    fork_and_wait();
}

static void open_tcp_with_timeout() {
    open_tcp();
    struct timeval timeout = {TIMEOUT_SECONDS};
    for (int i = 0; i < 2; i++)
        CHECK(
            !setsockopt(endpoints[i].input_fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
}

static void open_tcp_streams() {
    open_tcp();
    for (int i = 0; i < 2; i++)
        CHECK(endpoints[i].input_stream = fdopen(endpoints[i].input_fd, "r"));
}

static void open_tcp_with_epoll() {
    open_tcp();
    struct epoll_event event = {EPOLLIN};
    for (struct endpoint *endpoint = endpoints; endpoint < endpoints + 2; endpoint++) {
        endpoint->epoll_fd = epoll_create1(0);
        CHECK(!epoll_ctl(endpoint->epoll_fd, EPOLL_CTL_ADD, endpoint->input_fd, &event));
    }
}

/* The buffer is larger than the message, as a server's is. */
static void relay_message(int worker_index) {
    CHECK(read(endpoints[worker_index].input_fd, (char[64]){}, 64) == MESSAGE_BYTES);
    send_message(worker_index);
}

static void relay_header_and_body(int worker_index) {
    for (int i = 0; i < 2; i++)
        CHECK(read(endpoints[worker_index].input_fd, (char[4]){}, 4) == 4);
    send_message(worker_index);
}

static void relay_line(int worker_index) {
    CHECK(fgets((char[64]){}, 64, endpoints[worker_index].input_stream));
    send_message(worker_index);
}

static void relay_after_poll(int worker_index) {
    struct pollfd fds[] = {{endpoints[worker_index].input_fd, POLLIN}, {listener, POLLIN}};
    CHECK(poll(fds, 2, TIMEOUT_SECONDS * 1000) == 1);
    relay_message(worker_index);
}

static void relay_after_select(int worker_index) {
    int fd = endpoints[worker_index].input_fd;
    fd_set fds = {};
    FD_SET(fd, &fds);
    CHECK(select(fd + 1, &fds, nullptr, nullptr, &(struct timeval){TIMEOUT_SECONDS}) == 1);
    relay_message(worker_index);
}

static void relay_after_epoll(int worker_index) {
    CHECK(epoll_wait(endpoints[worker_index].epoll_fd, &(struct epoll_event){}, 1, -1) == 1);
    relay_message(worker_index);
}

static void transfer_block(int worker_index) {
    static char blocks[2][BULK_BYTES];
    if (worker_index == 0)
        CHECK(write(endpoints[0].output_fd, blocks[0], BULK_BYTES) == BULK_BYTES);
    else
        CHECK(recv(endpoints[1].input_fd, blocks[1], BULK_BYTES, MSG_WAITALL) == BULK_BYTES);
}

/* The server resets the connection, so that no port stays in TIME_WAIT. */
static void connect_or_accept(int worker_index) {
    int fd = worker_index ? accept(listener, nullptr, nullptr)
                          : connect_socket(SOCK_STREAM, listener_address);
    struct linger reset = {.l_onoff = 1};
    CHECK(fd >= 0);
    if (worker_index) {
        CHECK(read(fd, &(char){}, 1) == 1);
        CHECK(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
    } else {
        CHECK(write(fd, "x", 1) == 1 && read(fd, &(char){}, 1) < 0);
    }
    CHECK(!close(fd));
}

const struct idiom channel_idioms[] = {
    {"pipe", "pipe ping-pong", relay_message, 2, open_pipes},
    {"pipe-early", "pipe ping-pong, opened before the first thread", relay_message, 2, open_pipes,
     true},
    {"eventfd", "eventfd ping-pong", relay_message, 2, open_eventfds},
    {"unix", "Unix socket ping-pong", relay_message, 2, open_unix_sockets},
    {"udp", "UDP ping-pong", relay_message, 2, open_udp},
    {"tcp", "TCP ping-pong", relay_message, 2, open_tcp},
    {"tcp-early", "TCP, opened before the first thread", relay_message, 2, open_tcp, true},
    {"tcp-dup", "TCP, on duplicated descriptors", relay_message, 2, open_duplicated_tcp},
    {"tcp-fork", "TCP, open across a fork", relay_message, 2, open_tcp_and_fork},
    {"tcp-timeout", "TCP, with SO_RCVTIMEO", relay_message, 2, open_tcp_with_timeout},
    {"tcp-header", "TCP, reading a header and then a body", relay_header_and_body, 2, open_tcp},
    {"tcp-stdio", "TCP, through fgets", relay_line, 2, open_tcp_streams},
    {"tcp-poll", "TCP, after poll on two sockets", relay_after_poll, 2, open_tcp},
    {"tcp-select", "TCP, after select", relay_after_select, 2, open_tcp},
    {"tcp-epoll", "TCP, after epoll_wait", relay_after_epoll, 2, open_tcp_with_epoll},
    {"tcp-bulk", "send or receive 64 KiB", transfer_block, 2, open_tcp},
    {"accept", "connect or accept, and close", connect_or_accept, 2, open_listener},
    {},
};
