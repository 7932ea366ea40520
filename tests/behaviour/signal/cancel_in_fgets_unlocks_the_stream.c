// In a plain C program, a thread cancelled inside fgets leaves the stream unlocked and usable.
#include "harness.h"

static FILE *streams[MANY_THREADS];

static void read_line(int i) {
    char line[16];
    announce_blocking();
    CHECK(fgets(line, sizeof line, streams[i]));
}

int main(void) {
    int sockets[MANY_THREADS][2];
    for (int i = 0; i < MANY_THREADS; i++) {
        open_unix_pair(sockets[i]);
        CHECK((streams[i] = fdopen(sockets[i][0], "r")));
    }
    thread_group group = start_threads(MANY_THREADS, read_line);
    wait_until_parked(MANY_THREADS);
    cancel_threads(group);
    for (int i = 0; i < MANY_THREADS; i++) {
        CHECK_EQ(ftrylockfile(streams[i]), 0);
        write_byte(sockets[i][1], 'x');
        CHECK_EQ(fgetc(streams[i]), 'x');
    }
}
