// A blocking write or send much larger than the socket buffer returns only when all of it is
// written.
#include "harness.h"

enum { SIZE = 256 << 10 };
static char data[SIZE + MANY_THREADS], received[SIZE];
static int sockets[MANY_THREADS][2], done_count;

static void write_payload(int i) {
    announce_blocking();
    CHECK_EQ(i % 2 ? write(sockets[i][1], data + i, SIZE) : send(sockets[i][1], data + i, SIZE, 0),
             SIZE);
    ADD(done_count, 1);
}

int main(void) {
    for (size_t k = 0; k < sizeof data; k++)
        data[k] = k % 251;
    for (int i = 0; i < MANY_THREADS; i++) {
        open_unix_pair(sockets[i]);
        set_socket_option(sockets[i][1], SO_SNDBUF, 16384);
    }
    thread_group group = start_threads(MANY_THREADS, write_payload);
    wait_until_parked(MANY_THREADS);
    CHECK_EQ(LOAD(done_count), 0);
    for (int i = 0; i < MANY_THREADS; i++) {
        for (long total = 0, count; total < SIZE; total += count)
            CHECK((count = read(sockets[i][0], received + total, SIZE - total)) > 0);
        CHECK(!memcmp(received, data + i, SIZE), "stream %d is corrupt", i);
    }
    join_threads(group);
}
