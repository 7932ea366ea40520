// SO_RCVTIMEO, SO_SNDTIMEO, VTIME and relative timeouts count from the start of a call that blocks
// in the kernel, however often a timer is aimed at its thread.
#include "support/kicks.h"
#include <pty.h>
#include <sys/sem.h>
#include <sys/sendfile.h>

enum {
    READ,
    READ_PARTIAL,
    RECEIVE_BATCH,
    ACCEPT,
    CONNECT,
    SPLICE,
    SEMTIMEDOP,
    TERMINAL,
    WRITE,
    SENDFILE,
    CASE_COUNT
};
enum { TIMEOUT_MS = 600, KICK_INTERVAL_MS = 500 };

static int thread_ids[CASE_COUNT], finished_count;

static int open_case(int index, struct sockaddr_in *address) {
    int fds[2];
    if (index == ACCEPT)
        return open_tcp_listener(address);
    if (index == CONNECT) {
        int listener = open_bound_socket(SOCK_STREAM, address);
        CHECK_EQ(listen(listener, 0), 0);
        open_tcp_connection(address);
        CHECK_EQ(poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1), 1);
        return open_socket(AF_INET, SOCK_STREAM);
    }
    open_unix_pair(fds);
    if (index == READ_PARTIAL)
        write_byte(fds[1], 'x');
    if (index >= WRITE)
        fill_send_buffer(fds[0]);
    return fds[0];
}

static void check_semtimedop(void) {
    int id = semget(IPC_PRIVATE, 1, 0600);
    struct timespec timeout = {0, TIMEOUT_MS * 1'000'000L};
    int error = semtimedop(id, &(struct sembuf){.sem_op = -1}, 1, &timeout) ? errno : 0;
    CHECK_EQ(semctl(id, 0, IPC_RMID), 0);
    CHECK_EQ(error, EAGAIN);
}

static void check_terminal(void) {
    int master_fd, fd;
    struct termios modes = {.c_cflag = CS8 | CREAD | B38400, .c_cc[VTIME] = TIMEOUT_MS / 100};
    CHECK_EQ(openpty(&master_fd, &fd, nullptr, &modes, nullptr), 0);
    CHECK_EQ(read(fd, &(char){0}, 1), 0);
}

static void check_call(int index, int fd, const struct sockaddr_in *address) {
    char bytes[2] = {};
    int pipe_fds[2], file = memfd_create("payload", 0);
    struct mmsghdr message = {{.msg_iov = &(struct iovec){bytes, 1}, .msg_iovlen = 1}};
    CHECK(!pipe(pipe_fds) && !ftruncate(file, 1));
    announce_blocking();
    if (index == READ_PARTIAL)
        CHECK_EQ(recv(fd, bytes, 2, MSG_WAITALL), 1);
    else if (index == TERMINAL)
        check_terminal();
    else if (index == SEMTIMEDOP)
        check_semtimedop();
    else if (index == CONNECT)
        CHECK_ERRNO(connect(fd, (const struct sockaddr *)address, sizeof *address), EINPROGRESS);
    else
        CHECK_ERRNO(index == READ            ? read(fd, bytes, 1)
                    : index == RECEIVE_BATCH ? recvmmsg(fd, &message, 1, 0, nullptr)
                    : index == ACCEPT        ? accept(fd, nullptr, nullptr)
                    : index == SPLICE        ? splice(fd, nullptr, pipe_fds[1], nullptr, 1, 0)
                    : index == WRITE         ? write(fd, bytes, 1)
                                             : sendfile(fd, file, nullptr, 1),
                    EAGAIN);
}

static void wait_for_timeout(int index) {
    struct sockaddr_in address;
    struct timeval timeout = {0, TIMEOUT_MS * 1000};
    int fd = open_case(index, &address);
    CHECK(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) &&
          !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout));
    bind_to_kernel_thread();
    STORE(thread_ids[index], gettid());
    long start_time = get_time_ms();
    check_call(index, fd, &address);
    CHECK(get_time_ms() - start_time >= TIMEOUT_MS - 20, "case %d timed out early", index);
    ADD(finished_count, 1);
}

int main(void) {
    thread_group group = start_threads(CASE_COUNT, wait_for_timeout);
    wait_until_blocked(CASE_COUNT);
    for (int round = 0; LOAD(finished_count) < CASE_COUNT; round++) {
        CHECK(round < MAX_KICK_COUNT, "only %d calls have timed out", LOAD(finished_count));
        for (int i = 0; i < CASE_COUNT; i++)
            kick_thread(LOAD(thread_ids[i]), round);
        for (int i = 0; i < KICK_INTERVAL_MS / 10 && LOAD(finished_count) < CASE_COUNT; i++)
            sleep_ms(10);
    }
    join_threads(group);
}
