// sendfile and splice wait for buffer space and for data, and move every byte in order.
#include "harness.h"
#include <sys/sendfile.h>

enum { THREAD_COUNT = 8, SIZE = 1 << 20 };
static char data[SIZE], received[SIZE];
static int file, input_sockets[THREAD_COUNT][2], output_sockets[THREAD_COUNT][2];

static void send_file(int i) {
    announce_blocking();
    for (off_t offset = 0; offset < SIZE;)
        CHECK(sendfile(input_sockets[i][1], file, &offset, SIZE - offset) > 0);
    close(input_sockets[i][1]);
}

static void relay_stream(int i) {
    int pipe_fds[2];
    CHECK_EQ(pipe(pipe_fds), 0);
    announce_blocking();
    for (long buffered_count;
         (buffered_count = splice(input_sockets[i][0], NULL, pipe_fds[1], NULL, SIZE, 0));) {
        CHECK(buffered_count > 0);
        for (long count; buffered_count; buffered_count -= count)
            CHECK((count = splice(pipe_fds[0], NULL, output_sockets[i][1], NULL, buffered_count,
                                  0)) > 0);
    }
    close(output_sockets[i][1]);
}

int main(void) {
    for (int k = 0; k < SIZE; k++)
        data[k] = k % 251;
    CHECK_EQ(write(file = memfd_create("data", 0), data, SIZE), SIZE);
    for (int i = 0; i < THREAD_COUNT; i++) {
        open_tcp_pair(input_sockets[i]);
        open_unix_pair(output_sockets[i]);
    }
    thread_group relays = start_threads(THREAD_COUNT, relay_stream);
    wait_until_blocked(THREAD_COUNT);
    thread_group senders = start_threads(THREAD_COUNT, send_file);
    wait_until_blocked(THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++) {
        CHECK_EQ(recv(output_sockets[i][0], received, SIZE, MSG_WAITALL), SIZE);
        CHECK(!memcmp(received, data, SIZE), "stream %d is corrupt", i);
    }
    join_threads(senders);
    join_threads(relays);
}
