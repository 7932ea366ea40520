// Writes of at most PIPE_BUF bytes from many threads to one full pipe block and are never
// interleaved.
#include "harness.h"
#include <limits.h>

enum { RECORD_SIZE = PIPE_BUF - 96, RECORDS_PER_THREAD = 20 };
static int pipe_fds[2];

static void write_records(int i) {
    unsigned char record[RECORD_SIZE];
    memset(record, i, RECORD_SIZE);
    announce_blocking();
    for (int round = 0; round < RECORDS_PER_THREAD; round++)
        CHECK_EQ(write(pipe_fds[1], record, RECORD_SIZE), RECORD_SIZE);
}

int main(void) {
    int record_counts[256] = {0};
    CHECK_EQ(pipe(pipe_fds), 0);
    thread_group group = start_threads(MANY_THREADS, write_records);
    wait_until_parked(MANY_THREADS);
    for (int round = 0; round < MANY_THREADS * RECORDS_PER_THREAD; round++) {
        unsigned char record[RECORD_SIZE];
        CHECK_EQ(read(pipe_fds[0], record, 1000), 1000);
        CHECK_EQ(read(pipe_fds[0], record + 1000, RECORD_SIZE - 1000), RECORD_SIZE - 1000);
        CHECK(!memcmp(record, record + 1, RECORD_SIZE - 1), "record %d is interleaved", round);
        record_counts[record[0]]++;
    }
    join_threads(group);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(record_counts[i], RECORDS_PER_THREAD);
}
