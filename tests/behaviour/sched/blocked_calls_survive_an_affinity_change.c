// A blocked call continues when another thread changes the affinity of its thread.
#include "harness.h"
#include "support/affinity.h"
#include <sys/sem.h>

enum { PAYLOAD_SIZE = 1 << 20 };
static int fds[2];

static thread_group block_and_change_affinity(void (*call)(int)) {
    thread_group group = start_threads(1, call);
    wait_until_blocked(1);
    restrict_to_one_cpu(group.threads[0].id);
    sleep_ms(30);
    return group;
}

static void write_payload(int i) {
    static char bytes[PAYLOAD_SIZE];
    announce_blocking();
    CHECK_EQ(write(fds[1], bytes, PAYLOAD_SIZE), PAYLOAD_SIZE);
}

static void test_complete_write(void) {
    static char bytes[65536];
    CHECK_EQ(mkfifo("fifo", 0600), 0);
    fds[0] = open("fifo", O_RDWR);
    fds[1] = open("fifo", O_WRONLY);
    thread_group writer = block_and_change_affinity(write_payload);
    for (long total = 0, size; total < PAYLOAD_SIZE; total += size)
        CHECK((size = read(fds[0], bytes, sizeof bytes)) > 0);
    join_threads(writer);
}

static void receive_two_bytes(int i) {
    char bytes[2];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, 2}, .msg_iovlen = 1};
    announce_blocking();
    CHECK_EQ(recvmsg(fds[0], &message, MSG_WAITALL), 2);
    CHECK_EQ(memcmp(bytes, "ab", 2), 0);
}

static void test_complete_receive(void) {
    open_tcp_pair(fds);
    write_byte(fds[1], 'a');
    thread_group reader = block_and_change_affinity(receive_two_bytes);
    write_byte(fds[1], 'b');
    join_threads(reader);
}

static void read_old_file(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(fds[0]), 'o');
}

static void test_read_of_closed_file(void) {
    int other[2];
    open_unix_pair(fds);
    open_unix_pair(other);
    thread_group reader = start_threads(1, read_old_file);
    wait_until_blocked(1);
    CHECK_EQ(dup2(other[0], fds[0]), fds[0]);
    write_byte(other[1], 'n');
    restrict_to_one_cpu(reader.threads[0].id);
    sleep_ms(30);
    write_byte(fds[1], 'o');
    join_threads(reader);
}

enum { TIMEOUT_MS = 1500, CHANGE_AT_MS = 1200 };

static void wait_for_timeout(int i) {
    int set = semget(IPC_PRIVATE, 1, 0600);
    struct timespec timeout = {TIMEOUT_MS / 1000, TIMEOUT_MS % 1000 * 1000000L};
    long start_time = get_time_ms();
    int error = semtimedop(set, &(struct sembuf){0, -1, 0}, 1, &timeout) ? errno : 0;
    long elapsed_ms = get_time_ms() - start_time;
    CHECK_EQ(semctl(set, 0, IPC_RMID), 0);
    CHECK_EQ(error, EAGAIN);
    CHECK(elapsed_ms >= TIMEOUT_MS && elapsed_ms < CHANGE_AT_MS + TIMEOUT_MS, "waited %ld ms",
          elapsed_ms);
}

static void test_timeout_is_not_restarted(void) {
    thread_group waiter = start_threads(1, wait_for_timeout);
    sleep_ms(CHANGE_AT_MS);
    restrict_to_one_cpu(waiter.threads[0].id);
    join_threads(waiter);
}

int main(void) {
    test_complete_write();
    test_complete_receive();
    test_read_of_closed_file();
    test_timeout_is_not_restarted();
}
