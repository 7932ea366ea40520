// Some reads return immediately although poll reports no event, or although the last read was
// short.
#include "harness.h"
#include <netinet/tcp.h>

static char bytes[64];

static void test_fifo_without_writer(void) {
    CHECK_EQ(mkfifo("fifo", 0600), 0);
    int fd = open("fifo", O_RDONLY | O_NONBLOCK);
    CHECK_EQ(fcntl(fd, F_SETFL, 0), 0);
    CHECK_EQ(read(fd, bytes, 1), 0);
}

static void test_read_below_low_water_mark(void) {
    int sockets[2];
    open_tcp_pair(sockets);
    set_socket_option(sockets[0], SO_RCVLOWAT, 100);
    CHECK_EQ(write(sockets[1], bytes, 10), 10);
    CHECK_EQ(read(sockets[0], bytes, 10), 10);
}

static void test_data_behind_urgent_mark(void) {
    int sockets[2];
    open_tcp_pair(sockets);
    CHECK_EQ(setsockopt(sockets[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    CHECK_EQ(poll(&(struct pollfd){sockets[0], POLLIN, 0}, 1, 5), 0);
    CHECK_EQ(write(sockets[1], "abc", 3), 3);
    CHECK_EQ(send(sockets[1], "!", 1, MSG_OOB), 1);
    CHECK_EQ(write(sockets[1], "def", 3), 3);
    while (recv(sockets[0], bytes, 1, MSG_OOB) != 1)
        CHECK(errno == EINVAL || errno == EAGAIN); // it has not arrived yet
    sleep_ms(20);
    CHECK_EQ(read(sockets[0], bytes, sizeof bytes), 3);
    CHECK_EQ(read(sockets[0], bytes + 3, sizeof bytes - 3), 3);
    CHECK_EQ(memcmp(bytes, "abcdef", 6), 0);
}

int main(void) {
    thread_group group = start_idle_threads(1);
    test_fifo_without_writer();
    test_read_below_low_water_mark();
    test_data_behind_urgent_mark();
    stop_idle_threads(group);
}
