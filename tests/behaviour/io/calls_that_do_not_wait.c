// On an empty descriptor, a call with a bad argument fails before it would wait. So does one on a
// socket with a negative timeout. A batch of datagrams ends at an ICMP error.
#include "harness.h"
#include <sys/eventfd.h>
#include <sys/uio.h>

static void test_bad_arguments(void) {
    void *volatile inaccessible =
        mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *volatile kernel_address = (void *)-4096L;
    char byte;
    struct iovec vector[] = {{&byte, 1}, {&byte, SIZE_MAX}};
    int pair[2], ends[2], event_fd = eventfd(0, EFD_NONBLOCK);
    open_unix_pair(pair);
    CHECK_ERRNO(recv(pair[0], &byte, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_ERRNO(read(pair[0], kernel_address, 1), EFAULT);
    CHECK_ERRNO(readv(pair[0], vector, 2), EINVAL);
    CHECK_ERRNO(recvmsg(pair[0], &(struct msghdr){.msg_iov = inaccessible, .msg_iovlen = 1}, 0),
                EFAULT);
    CHECK_ERRNO(recvmsg(pair[0], &(struct msghdr){.msg_iov = vector, .msg_iovlen = 1025}, 0),
                EMSGSIZE);
    CHECK_ERRNO(recvmsg(pair[0], &(struct msghdr){&byte, -1, vector, 1}, 0), EINVAL);
    CHECK_ERRNO(recvmmsg(pair[0], inaccessible, 1, 0, nullptr), EFAULT);
    CHECK_ERRNO(recvmmsg(pair[0], &(struct mmsghdr){{.msg_iov = vector, .msg_iovlen = 1}}, 1, 0,
                         inaccessible),
                EFAULT);

    CHECK_ERRNO(read(event_fd, &(eventfd_t){0}, sizeof(eventfd_t)), EAGAIN);
    CHECK_EQ(fcntl(event_fd, F_SETFL, 0), 0);
    CHECK_ERRNO(read(event_fd, &byte, 1), EINVAL);

    CHECK_EQ(pipe(ends), 0);
    CHECK_ERRNO(splice(pair[0], nullptr, pair[1], nullptr, 1, 0), EINVAL);
    CHECK_ERRNO(splice(pair[0], nullptr, ends[0], nullptr, 1, 0), EBADF);
    CHECK_ERRNO(splice(pair[0], nullptr, ends[1], &(off64_t){0}, 1, 0), ESPIPE);
    CHECK_EQ(close(ends[0]), 0);
    CHECK_ERRNO(splice(pair[0], nullptr, ends[1], nullptr, 1, 0), EPIPE);
}

static void test_negative_timeout(void) {
    int pair[2];
    open_unix_pair(pair);
    CHECK_EQ(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){-1, 0},
                        sizeof(struct timeval)),
             0);
    CHECK_ERRNO(read(pair[0], &(char){0}, 1), EAGAIN);
}

static void test_batch_to_closed_port(void) {
    struct sockaddr_in address, unused;
    struct iovec vector = {"x", 1};
    struct mmsghdr message = {{.msg_iov = &vector, .msg_iovlen = 1}};
    int receiver = open_bound_socket(SOCK_DGRAM, &address),
        sender = open_bound_socket(SOCK_DGRAM, &unused);
    // A receiver that is connected to itself keeps the port, and refuses every other sender.
    CHECK_EQ(connect(receiver, (struct sockaddr *)&address, sizeof address), 0);
    CHECK_EQ(connect(sender, (struct sockaddr *)&address, sizeof address), 0);
    CHECK_EQ(sendmmsg(sender, (struct mmsghdr[]){message, message, message}, 3, 0), 1);
}

static void run_tests(int index) {
    test_bad_arguments();
    test_negative_timeout();
    test_batch_to_closed_port();
}

int main(void) {
    set_signal_handler(SIGPIPE, SIG_IGN, 0);
    run_in_thread(run_tests);
}
