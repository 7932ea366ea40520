// SO_RCVTIMEO ends read and accept with EAGAIN; SO_SNDTIMEO ends a write with a short count, then
// EAGAIN.
#include "harness.h"

enum { TIMEOUT_MS = 500 };
static char payload[1 << 20];

static void set_timeout(int fd, int name) {
    struct timeval timeout = {0, TIMEOUT_MS * 1000};
    CHECK_EQ(setsockopt(fd, SOL_SOCKET, name, &timeout, sizeof timeout), 0);
}

static void wait_for_timeout(int i) {
    struct sockaddr_in address;
    int sockets[2];
    char byte;
    if (i % 10 == 0)
        sockets[0] = open_tcp_listener(&address);
    else
        open_unix_pair(sockets);
    set_timeout(sockets[0], i % 2 ? SO_SNDTIMEO : SO_RCVTIMEO);
    set_socket_option(sockets[0], SO_SNDBUF, 8192);
    long start_time = get_time_ms();
    announce_blocking();
    if (i % 10 == 0) {
        CHECK_ERRNO(accept(sockets[0], NULL, NULL), EAGAIN);
    } else if (i % 2 == 0) {
        CHECK_ERRNO(read(sockets[0], &byte, 1), EAGAIN);
    } else {
        long count = write(sockets[0], payload, sizeof payload);
        CHECK(count > 0 && count < (long)sizeof payload, "wrote %ld", count);
    }
    long elapsed_ms = get_time_ms() - start_time;
    CHECK(elapsed_ms >= TIMEOUT_MS - 20, "thread %d timed out after %ld ms", i, elapsed_ms);
    if (i % 2)
        CHECK_ERRNO(write(sockets[0], payload, sizeof payload), EAGAIN);
}

int main(void) {
    thread_group group = start_threads(MANY_THREADS, wait_for_timeout);
    wait_until_parked(MANY_THREADS);
    join_threads(group);
}
