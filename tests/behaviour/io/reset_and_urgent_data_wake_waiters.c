// A reset wakes blocked readers and writers with an error. Urgent data wakes poll, and cuts a read
// short at its mark without hiding the bytes behind it. A reader and a writer can share a socket.
#include "harness.h"

static char payload[16 << 20];
static int sockets[2];

static void read_until_reset(int i) {
    announce_blocking();
    CHECK_ERRNO(read(sockets[0], &(char){0}, 1), ECONNRESET);
}

static void write_until_reset(int i) {
    announce_blocking();
    long written = send(sockets[0], payload, sizeof payload, MSG_NOSIGNAL);
    CHECK(written > 0 && written < (long)sizeof payload);
    CHECK(send(sockets[0], payload, 1, MSG_NOSIGNAL) == -1 &&
          (errno == EPIPE || errno == ECONNRESET));
}

static void reset_during_call(void (*blocking_function)(int)) {
    open_tcp_pair(sockets);
    set_socket_option(sockets[0], SO_SNDBUF, 8192);
    thread_group group = start_threads(1, blocking_function);
    wait_until_blocked(1);
    CHECK_EQ(setsockopt(sockets[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                        sizeof(struct linger)),
             0);
    close(sockets[1]);
    join_threads(group);
}

static void read_urgent_data(int i) {
    char buffer[16];
    announce_blocking();
    CHECK_EQ(poll(&(struct pollfd){sockets[0], POLLPRI}, 1, -1), 1);
    sleep_ms(20);
    CHECK(recv(sockets[0], buffer, 1, MSG_OOB) == 1 && buffer[0] == '!');
    CHECK_EQ(read(sockets[0], buffer, sizeof buffer), 2);
    CHECK_EQ(read(sockets[0], buffer, sizeof buffer), 3);
}

static void read_or_write(int is_writer) {
    announce_blocking();
    if (is_writer)
        CHECK_EQ(write(sockets[0], payload, sizeof payload), sizeof payload);
    else
        CHECK_EQ(read_byte(sockets[0]), 'x');
}

int main(void) {
    reset_during_call(read_until_reset);
    reset_during_call(write_until_reset);

    open_tcp_pair(sockets);
    thread_group group = start_threads(1, read_urgent_data);
    wait_until_blocked(1);
    CHECK(send(sockets[1], "ab!", 3, MSG_OOB) == 3 && write(sockets[1], "cde", 3) == 3);
    join_threads(group);

    open_tcp_pair(sockets);
    group = start_threads(2, read_or_write);
    wait_until_blocked(2);
    CHECK_EQ(recv(sockets[1], NULL, sizeof payload, MSG_WAITALL | MSG_TRUNC), sizeof payload);
    write_byte(sockets[1], 'x');
    join_threads(group);
}
