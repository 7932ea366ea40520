// A ring that only one task may submit to keeps working for the thread that made it, across
// blocking and while a request is in flight. A joined thread has none in flight.
#include "support/ring.h"

enum { THREAD_COUNT = 6, ROUND_COUNT = 5 };

static void submit_read(struct ring *ring, int fd, char *byte) {
    submit_request(ring, (struct io_uring_sqe){
                             .opcode = IORING_OP_READ, .fd = fd, .addr = (long)byte, .len = 1});
}

static void submit_and_complete(int i) {
    struct ring ring = make_ring();
    int sockets[2];
    open_unix_pair(sockets);
    for (int round = 1; round <= ROUND_COUNT; round++) {
        char byte = 0;
        submit_read(&ring, sockets[0], &byte);
        sleep_ms(2);
        write_byte(sockets[1], round);
        CHECK(wait_for_completion(&ring) == 1 && byte == round);
    }
}

static struct ring abandoned_ring;
static int pending_sockets[2];

static void submit_and_exit(int i) {
    static char byte;
    abandoned_ring = make_ring();
    submit_read(&abandoned_ring, pending_sockets[0], &byte);
}

static void check_thread_exit(void) {
    open_unix_pair(pending_sockets);
    run_in_thread(submit_and_exit);
    write_byte(pending_sockets[1], 'x');
    sleep_ms(1);
    CHECK_EQ(recv(pending_sockets[0], &(char){0}, 1, MSG_DONTWAIT), 1);
    CHECK(!close(pending_sockets[0]) && !close(pending_sockets[1]) && !close(abandoned_ring.fd));
}

int main(void) {
    for (int round = 0; round < 50; round++)
        check_thread_exit();
    join_threads(start_threads(THREAD_COUNT, submit_and_complete));
    stop_idle_threads(start_idle_threads(MANY_THREADS));
}
