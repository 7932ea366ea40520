// MSG_WAITALL and SO_RCVLOWAT keep a TCP reader blocked until enough has arrived; MSG_PEEK consumes
// nothing.
#include "harness.h"

static int sockets[MANY_THREADS][2], returned_count;

static void receive_minimum(int i) {
    int fd = sockets[i][0];
    char buffer[32];
    if (i % 3 == 2)
        set_socket_option(fd, SO_RCVLOWAT, 8);
    announce_blocking();
    if (i % 3 == 1) {
        CHECK_EQ(recv(fd, buffer, 8, MSG_PEEK | MSG_WAITALL), 8);
        CHECK(!memcmp(buffer, "abcdefgh", 8));
        memset(buffer, 0, sizeof buffer);
    }
    long count = i % 3 == 0 ? recv(fd, buffer, 8, MSG_WAITALL) : read(fd, buffer, sizeof buffer);
    ADD(returned_count, 1);
    CHECK(count == 8 && !memcmp(buffer, "abcdefgh", 8), "variant %d read %ld bytes", i % 3, count);
}

int main(void) {
    for (int i = 0; i < MANY_THREADS; i++)
        open_tcp_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, receive_minimum);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(write(sockets[i][1], "abc", 3), 3);
    sleep_ms(100);
    CHECK_EQ(LOAD(returned_count), 0);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(write(sockets[i][1], "defgh", 5), 5);
    join_threads(group);
}
