// Threads whose short sleeps are always due do not keep a reader from another process's bytes.
#include "harness.h"

enum { ROUND_COUNT = 5 };
static int sockets[2];

static void sleep_and_work(int i) {
    for (;;) {
        usleep(100);
        struct timespec deadline = get_deadline(CLOCK_MONOTONIC, 300), now;
        do
            clock_gettime(CLOCK_MONOTONIC, &now);
        while (now.tv_sec == deadline.tv_sec ? now.tv_nsec < deadline.tv_nsec
                                             : now.tv_sec < deadline.tv_sec);
    }
}

static void write_slowly(void) {
    for (int round = 0; round < ROUND_COUNT; round++) {
        sleep_ms(30);
        write_byte(sockets[0], (char)round);
        CHECK_EQ(read_byte(sockets[0]), round);
    }
}

int main(void) {
    open_tcp_pair(sockets);
    pid_t writer = start_child(write_slowly);
    start_threads(get_oversubscribed_count(), sleep_and_work);
    for (int round = 0; round < ROUND_COUNT; round++)
        write_byte(sockets[1], read_byte(sockets[1]));
    CHECK_EQ(reap_child(writer), 0);
}
