// shutdown wakes a blocked reader with end of file. close and dup2 do not: as on Linux, the read
// continues on the socket that it started on and never uses the file that reuses the number.
#include "harness.h"

enum { SHUTDOWN, CLOSE, DUP2 };
static int sockets[MANY_THREADS][2], returned[MANY_THREADS];

static void read_socket(int i) {
    char byte = '-';
    announce_blocking();
    long count = read(sockets[i][0], &byte, 1);
    STORE(returned[i], 1);
    CHECK(i % 3 == SHUTDOWN ? count == 0 : count == 1 && byte == 'o',
          "variant %d: read returned %ld, '%c'", i % 3, count, byte);
}

int main(void) {
    int other_sockets[2];
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    open_unix_pair(other_sockets);
    write_byte(other_sockets[1], 'n');
    for (int i = 0; i < MANY_THREADS; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, read_socket);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++) {
        if (i % 3 == SHUTDOWN)
            CHECK_EQ(shutdown(sockets[i][0], SHUT_RD), 0);
        if (i % 3 == CLOSE)
            CHECK_EQ(close(sockets[i][0]), 0);
        if (i % 3 == DUP2)
            CHECK_EQ(dup2(other_sockets[0], sockets[i][0]), sockets[i][0]);
    }
    sleep_ms(50);
    for (int i = 0; i < MANY_THREADS; i++) {
        if (i % 3 == SHUTDOWN)
            continue;
        CHECK(!LOAD(returned[i]), "variant %d woke the reader", i % 3);
        write_byte(sockets[i][1], 'o');
    }
    join_threads(group);
    CHECK_EQ(read_byte(other_sockets[0]), 'n');
    CHECK_ERRNO(write(sockets[CLOSE][1], "x", 1), EPIPE); // the read held the last reference
}
