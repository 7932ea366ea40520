// sendmmsg and recvmmsg block until the whole batch is transferred, unless MSG_WAITFORONE is set. A
// writev larger than the buffer continues in the middle of an element.
#include "harness.h"
#include <sys/uio.h>

enum { BATCH_SIZE = 64, BUFFER_SIZE = 10007 };
static char sent[BATCH_SIZE][BUFFER_SIZE], received[BATCH_SIZE][BUFFER_SIZE];
static int sockets[2];

struct batch {
    struct mmsghdr messages[BATCH_SIZE];
    struct iovec vector[BATCH_SIZE];
};

static void init_batch(struct batch *batch, char (*buffers)[BUFFER_SIZE]) {
    for (int k = 0; k < BATCH_SIZE; k++) {
        batch->vector[k] = (struct iovec){buffers[k], BUFFER_SIZE};
        batch->messages[k] = (struct mmsghdr){{.msg_iov = &batch->vector[k], .msg_iovlen = 1}};
    }
}

static void send_batch(int i) {
    struct batch batch;
    init_batch(&batch, sent);
    CHECK_EQ(sendmmsg(sockets[1], batch.messages, BATCH_SIZE, 0), BATCH_SIZE);
    for (int k = 0; k < BATCH_SIZE; k++)
        CHECK_EQ(batch.messages[k].msg_len, BUFFER_SIZE);
}

static void receive_batch(int i) {
    struct batch batch;
    init_batch(&batch, received);
    CHECK_EQ(recvmmsg(sockets[0], batch.messages, BATCH_SIZE, 0, NULL), BATCH_SIZE);
    CHECK(!memcmp(received, sent, sizeof received));
    announce_blocking();
    CHECK_EQ(recvmmsg(sockets[0], batch.messages, BATCH_SIZE, MSG_WAITFORONE, NULL), 1);
    CHECK_EQ(batch.messages[0].msg_len, 1);
}

static void send_vector(int i) {
    struct batch batch;
    init_batch(&batch, sent);
    CHECK_EQ(writev(sockets[1], batch.vector, BATCH_SIZE), sizeof sent);
    for (int k = 0; k < BATCH_SIZE; k++)
        CHECK(batch.vector[k].iov_base == sent[k] && batch.vector[k].iov_len == BUFFER_SIZE);
}

int main(void) {
    struct batch batch;
    for (int k = 0; k < BATCH_SIZE * BUFFER_SIZE; k++)
        sent[k / BUFFER_SIZE][k % BUFFER_SIZE] = k % 251;
    CHECK_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
    thread_group group = start_threads(1, receive_batch);
    run_in_thread(send_batch);
    wait_until_blocked(1);
    write_byte(sockets[1], 'x');
    join_threads(group);

    open_unix_pair(sockets);
    init_batch(&batch, memset(received, 0, sizeof received));
    group = start_threads(1, send_vector);
    CHECK_EQ(recvmsg(sockets[0],
                     &(struct msghdr){.msg_iov = batch.vector, .msg_iovlen = BATCH_SIZE},
                     MSG_WAITALL),
             sizeof received);
    CHECK(!memcmp(received, sent, sizeof received));
    join_threads(group);
}
