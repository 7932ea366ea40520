// When the last bytes and the FIN arrive together, the reader gets a short read and then end of
// file.
#include "harness.h"

static int sockets[MANY_THREADS][2];

static void read_until_eof(int i) {
    char buffer[256];
    announce_blocking();
    CHECK_EQ(read(sockets[i][0], buffer, sizeof buffer), 3);
    if (i % 4 < 2)
        sleep_ms(5);
    CHECK_EQ(read(sockets[i][0], buffer, sizeof buffer), 0);
    CHECK_EQ(read(sockets[i][0], buffer, sizeof buffer), 0);
}

int main(void) {
    for (int i = 0; i < MANY_THREADS; i++)
        open_tcp_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, read_until_eof);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++) {
        CHECK_EQ(send(sockets[i][1], "bye", 3, MSG_MORE),
                 3); // held back, so it shares a segment with the FIN
        CHECK_EQ(i % 2 ? close(sockets[i][1]) : shutdown(sockets[i][1], SHUT_WR), 0);
    }
    join_threads(group);
}
