// A call that is blocked in the kernel keeps its files, its progress and its control data when a
// timer is aimed at its thread.
#include "support/kicks.h"
#include <linux/aio_abi.h>
#include <sys/select.h>

enum { MINIMUM = 8, LARGE_SIZE = 1 << 20 };

static const char text[] = "abcdefghijk";
static char payload[LARGE_SIZE];
static int fds[2], other_fds[2], caller_id, variant;
static void (*blocking_call)(void);

static void run_blocking_call(int index) {
    bind_to_kernel_thread();
    STORE(caller_id, gettid());
    announce_blocking();
    blocking_call();
}

static thread_group start_blocking_call(void (*call)(void)) {
    blocking_call = call;
    thread_group caller = start_threads(1, run_blocking_call);
    wait_until_blocked(1);
    return caller;
}

static void kick_caller(void) {
    kick_thread(LOAD(caller_id), 0);
    wait_until_blocked(0);
}

static void splice_minimum(void) {
    CHECK_EQ(splice(fds[0], nullptr, other_fds[1], nullptr, 100, 0), sizeof text);
}

static void peek_two_messages(void) {
    char bytes[2][MINIMUM];
    struct mmsghdr messages[] = {
        {{.msg_iov = &(struct iovec){bytes[0], MINIMUM}, .msg_iovlen = 1}},
        {{.msg_iov = &(struct iovec){bytes[1], MINIMUM}, .msg_iovlen = 1}}};
    CHECK_EQ(recvmmsg(fds[0], messages, 2, MSG_PEEK | MSG_WAITALL, nullptr), 2);
    for (int i = 0; i < 2; i++)
        CHECK(messages[i].msg_len == MINIMUM && !memcmp(bytes[i], text, MINIMUM), "message %d", i);
}

static void test_minimum(void (*open_pair)(int[2]), void (*call)(void)) {
    open_pair(fds);
    CHECK_EQ(pipe(other_fds), 0);
    if (call == splice_minimum)
        set_socket_option(fds[0], SO_RCVLOWAT, MINIMUM);
    thread_group caller = start_blocking_call(call);
    CHECK_EQ(write(fds[1], text, 3), 3);
    wait_until_blocked(0);
    kick_caller();
    CHECK_EQ(write(fds[1], text + 3, sizeof text - 3), sizeof text - 3);
    join_threads(caller);
}

static aio_context_t aio_context;

static void wait_for_two_events(void) {
    struct io_event events[2] = {};
    CHECK_EQ(syscall(SYS_io_getevents, aio_context, 2L, 2L, events, &(struct timespec){3600}), 2);
    CHECK(events[0].data == fds[0] && events[1].data == fds[1]);
}

static void test_minimum_event_count(void) {
    if (syscall(SYS_io_setup, 2, &aio_context))
        return; // the kernel may lack it
    open_unix_pair(fds);
    static struct iocb requests[2];
    for (int i = 0; i < 2; i++) {
        requests[i] = (struct iocb){.aio_data = fds[i],
                                    .aio_lio_opcode = IOCB_CMD_POLL,
                                    .aio_fildes = fds[i],
                                    .aio_buf = POLLIN};
        if (!i)
            write_byte(fds[1], 'x');
        CHECK_EQ(syscall(SYS_io_submit, aio_context, 1L, &(struct iocb *){&requests[i]}), 1);
    }
    thread_group caller = start_blocking_call(wait_for_two_events);
    kick_caller();
    write_byte(fds[0], 'x');
    join_threads(caller);
}

static void wait_for_closed_number(void) {
    fd_set set = {};
    FD_SET(fds[0], &set);
    CHECK_EQ(variant ? select(fds[0] + 1, &set, nullptr, nullptr, nullptr)
                     : poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1),
             1);
}

static void test_closed_file(void) {
    open_unix_pair(fds);
    thread_group caller = start_blocking_call(wait_for_closed_number);
    CHECK_EQ(close(fds[0]), 0);
    kick_thread(LOAD(caller_id), 0);
    sleep_ms(25); // wait_until_blocked would reuse the number
    CHECK_EQ(send(fds[1], text, 1, MSG_NOSIGNAL), 1);
    join_threads(caller);
}

static void send_with_credentials(void) {
    struct {
        struct cmsghdr header;
        struct ucred credentials;
    } control = {{CMSG_LEN(sizeof(struct ucred)), SOL_SOCKET, SCM_CREDENTIALS},
                 {getpid(), getuid(), getgid()}};
    struct mmsghdr message = {{.msg_iov = &(struct iovec){payload, LARGE_SIZE},
                               .msg_iovlen = 1,
                               .msg_control = &control,
                               .msg_controllen = sizeof control}};
    if (variant)
        CHECK(sendmmsg(fds[1], &message, 1, 0) == 1 && message.msg_len == LARGE_SIZE);
    else
        CHECK_EQ(sendmsg(fds[1], &message.msg_hdr, 0), LARGE_SIZE);
}

// The receiver asks for credentials only during each receive, so the kernel adds none of its own.
static void test_credentials(void) {
    open_unix_pair(fds);
    thread_group caller = start_blocking_call(send_with_credentials);
    kick_caller();
    for (long total = 0, count; total < LARGE_SIZE; total += count) {
        static char bytes[LARGE_SIZE];
        struct {
            struct cmsghdr header;
            struct ucred credentials;
        } control = {};
        struct msghdr message = {.msg_iov = &(struct iovec){bytes, LARGE_SIZE},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        CHECK_EQ(poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1), 1);
        set_socket_option(fds[0], SO_PASSCRED, 1);
        count = recvmsg(fds[0], &message, MSG_PEEK);
        set_socket_option(fds[0], SO_PASSCRED, 0);
        CHECK(count > 0 && control.credentials.pid == getpid(), "after %ld bytes", total);
        CHECK_EQ(read(fds[0], bytes, count), count);
    }
    join_threads(caller);
}

static void replace_lingering_socket(int index) {
    CHECK_EQ(dup2(fds[1], other_fds[1]), other_fds[1]);
}

static void write_payload(int index) {
    STORE(caller_id, gettid());
    CHECK_EQ(write(other_fds[1], payload, LARGE_SIZE), LARGE_SIZE);
}

// The write starts while the dup2 that gave its number a new file still waits for the old one.
static void test_write_during_close(void) {
    static char bytes[LARGE_SIZE];
    open_unix_pair(fds);
    open_tcp_pair(other_fds);
    CHECK_EQ(setsockopt(other_fds[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 60},
                        sizeof(struct linger)),
             0);
    fill_send_buffer(other_fds[1]);
    thread_group closer = start_threads(1, replace_lingering_socket);
    struct sockaddr address = {};
    WAIT_UNTIL(!getsockname(other_fds[1], &address, &(socklen_t){sizeof address}) &&
               address.sa_family == AF_UNIX);
    thread_group caller = start_threads(1, write_payload);
    CHECK_EQ(poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1), 1);
    kick_thread(LOAD(caller_id), 0);
    sleep_ms(25);
    CHECK_EQ(recv(fds[0], bytes, LARGE_SIZE, MSG_WAITALL), LARGE_SIZE);
    while (read(other_fds[0], bytes, LARGE_SIZE) > 0) {
    }
    join_threads(caller);
    join_threads(closer);
}

int main(void) {
    test_minimum(open_unix_pair, splice_minimum);
    test_minimum(open_tcp_pair, splice_minimum);
    test_minimum(open_tcp_pair, peek_two_messages);
    for (variant = 0; variant < 2; variant++) {
        test_closed_file();
        test_credentials();
    }
    test_minimum_event_count();
    test_write_during_close();
}
