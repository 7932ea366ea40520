// A number that io_uring closes is free for the next file. A read that was blocked on it keeps its
// file.
//
// prints: using kernel threads: .*io_uring
#include "support/ring.h"

static int fd;

static void read_expected_byte(int index) {
    static int reader_count;
    int expected = 'a' + ADD(reader_count, 1) - 1;
    announce_blocking();
    CHECK_EQ(read_byte(fd), expected);
}

static thread_group start_reader(void) {
    thread_group reader = start_threads(1, read_expected_byte);
    wait_until_blocked(1);
    return reader;
}

int main(void) {
    struct sockaddr_in address;
    start_idle_threads(1);
    struct ring ring = make_ring();
    int listener = open_tcp_listener(&address);
    int old_client = open_tcp_connection(&address), new_client = open_tcp_connection(&address);
    fd = accept(listener, nullptr, nullptr);
    thread_group old_reader = start_reader();

    submit_request(&ring, (struct io_uring_sqe){.opcode = IORING_OP_CLOSE, .fd = fd});
    CHECK_EQ(wait_for_completion(&ring), 0);
    submit_request(&ring, (struct io_uring_sqe){.opcode = IORING_OP_ACCEPT, .fd = listener});
    CHECK_EQ(wait_for_completion(&ring), fd);
    thread_group new_reader = start_reader();

    write_byte(new_client, 'b');
    join_threads(new_reader);
    write_byte(old_client, 'a');
    join_threads(old_reader);
}
