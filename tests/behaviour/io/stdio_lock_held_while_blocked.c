// A thread blocked in fgets holds the FILE's lock: others queue behind it and each gets one whole
// line.
#include "harness.h"

static FILE *stream;
static int line_counts[MANY_THREADS];

static void read_line(int i) {
    char line[64];

    announce_blocking();
    CHECK(fgets(line, sizeof line, stream));
    long line_number = parse_number(line + strlen("line "));
    CHECK(!strncmp(line, "line ", 5) && line_number >= 0 && line_number < MANY_THREADS &&
              strlen(line) == 9,
          "read '%s'", line);
    ADD(line_counts[line_number], 1);
}

int main(void) {
    int sockets[2];
    open_unix_pair(sockets);
    stream = fdopen(sockets[0], "r");
    thread_group group = start_threads(MANY_THREADS, read_line);
    wait_until_parked(MANY_THREADS);
    CHECK(ftrylockfile(stream) != 0, "the stream was not locked");
    for (int i = 0; i < MANY_THREADS; i++) {
        dprintf(sockets[1], "line ");
        if (i % 10 == 0)
            sleep_ms(1);
        dprintf(sockets[1], "%03d\n", i);
    }
    join_threads(group);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(line_counts[i], 1);
    CHECK_EQ(ftrylockfile(stream), 0);
}
