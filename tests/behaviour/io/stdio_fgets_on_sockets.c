// fdopen + fgets on a socket blocks until a whole line or end of file has arrived.
#include "harness.h"

static int sockets[MANY_THREADS][2];

static void read_line(int i) {
    FILE *stream = fdopen(sockets[i][0], "r");
    CHECK(stream);
    char line[64], expected[64];
    snprintf(expected, sizeof expected, "hello %d\n", i);
    announce_blocking();
    CHECK(fgets(line, sizeof line, stream));
    CHECK(!strcmp(line, expected), "read '%s'", line);
    CHECK_EQ(fileno(stream), sockets[i][0]);
    CHECK(!fgets(line, sizeof line, stream) && feof(stream) && !ferror(stream));
    fclose(stream);
}

int main(void) {
    for (int i = 0; i < MANY_THREADS; i++)
        open_tcp_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, read_line);
    for (int i = 0; i < MANY_THREADS; i++)
        dprintf(sockets[i][1], "hel");
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        dprintf(sockets[i][1], "lo %d\n", i);
    sleep_ms(20);
    for (int i = 0; i < MANY_THREADS; i++)
        close(sockets[i][1]);
    join_threads(group);
}
