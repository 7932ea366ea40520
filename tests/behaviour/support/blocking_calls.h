// Every kind of blocking call, each as a function that blocks until a signal or a cancellation ends
// it. Call prepare_blocking_calls() first, in a writable directory.
#pragma once
#include "harness.h"
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/uio.h>
#include <sys/un.h>

enum {
    PARKS = 1,       // holds no kernel thread under vtshim
    RESTARTS = 2,    // restarts after a handler that has SA_RESTART
    CANCELLABLE = 4, // is a cancellation point
};

static const struct timespec one_hour = {3600, 0};

// None of these objects ever becomes ready.
static struct {
    int empty_pipe[2], full_pipe[2], empty_socket[2], full_socket[2], timed_socket[2];
    int listener, event_fd, epoll, futex_word;
    struct sockaddr_un full_backlog;
    sem_t semaphore;
    char byte;
} blocking_objects;

#define ONE_BYTE (&(struct iovec){&blocking_objects.byte, 1})
#define ONE_MESSAGE {.msg_iov = ONE_BYTE, .msg_iovlen = 1}
#define EMPTY_PIPE_QUERY (&(struct pollfd){blocking_objects.empty_pipe[0], POLLIN, 0})

static inline fd_set *make_empty_pipe_set(fd_set *set) {
    FD_ZERO(set);
    FD_SET(blocking_objects.empty_pipe[0], set);
    return set;
}

static inline const sigset_t *get_empty_signal_set(void) {
    static const sigset_t none;
    return &none;
}

static inline long connect_to_full_backlog(int flags) {
    return connect(open_socket(AF_UNIX, SOCK_STREAM | flags),
                   (struct sockaddr *)&blocking_objects.full_backlog,
                   sizeof blocking_objects.full_backlog);
}

// clang-format off
#define BLOCKING_CALLS(X) \
    X(read,       PARKS | RESTARTS | CANCELLABLE, read(blocking_objects.empty_pipe[0], &blocking_objects.byte, 1)) \
    X(readv,      PARKS | RESTARTS | CANCELLABLE, readv(blocking_objects.empty_socket[0], ONE_BYTE, 1)) \
    X(eventfd,    PARKS | RESTARTS | CANCELLABLE, read(blocking_objects.event_fd, &(uint64_t){0}, 8)) \
    X(recv,       PARKS | RESTARTS | CANCELLABLE, recv(blocking_objects.empty_socket[0], &blocking_objects.byte, 1, 0)) \
    X(recvmsg,    PARKS | RESTARTS | CANCELLABLE, \
      recvmsg(blocking_objects.empty_socket[0], &(struct msghdr)ONE_MESSAGE, 0)) \
    X(recvmmsg,   PARKS | RESTARTS | CANCELLABLE, \
      recvmmsg(blocking_objects.empty_socket[0], &(struct mmsghdr){ONE_MESSAGE, 0}, 1, 0, NULL)) \
    X(write,      PARKS | RESTARTS | CANCELLABLE, write(blocking_objects.full_pipe[1], &blocking_objects.byte, 1)) \
    X(writev,     PARKS | RESTARTS | CANCELLABLE, writev(blocking_objects.full_socket[1], ONE_BYTE, 1)) \
    X(send,       PARKS | RESTARTS | CANCELLABLE, send(blocking_objects.full_socket[1], &blocking_objects.byte, 1, 0)) \
    X(sendmsg,    PARKS | RESTARTS | CANCELLABLE, \
      sendmsg(blocking_objects.full_socket[1], &(struct msghdr)ONE_MESSAGE, 0)) \
    X(sendmmsg,   PARKS | RESTARTS | CANCELLABLE, \
      sendmmsg(blocking_objects.full_socket[1], &(struct mmsghdr){ONE_MESSAGE, 0}, 1, 0)) \
    X(accept,     PARKS | RESTARTS | CANCELLABLE, accept(blocking_objects.listener, NULL, NULL)) \
    X(accept4,    PARKS | RESTARTS | CANCELLABLE, accept4(blocking_objects.listener, NULL, NULL, 0)) \
    X(sem_wait,   PARKS | RESTARTS | CANCELLABLE, sem_wait(&blocking_objects.semaphore)) \
    X(futex,      PARKS | RESTARTS, syscall(SYS_futex, &blocking_objects.futex_word, FUTEX_WAIT_PRIVATE, 0, NULL)) \
    X(timed_futex, PARKS, syscall(SYS_futex, &blocking_objects.futex_word, FUTEX_WAIT_PRIVATE, 0, &one_hour)) \
    X(timed_read, PARKS | CANCELLABLE, read(blocking_objects.timed_socket[0], &blocking_objects.byte, 1)) \
    X(poll,       PARKS | CANCELLABLE, poll(EMPTY_PIPE_QUERY, 1, -1)) \
    X(ppoll,      PARKS | CANCELLABLE, ppoll(EMPTY_PIPE_QUERY, 1, &one_hour, get_empty_signal_set())) \
    X(select,     PARKS | CANCELLABLE, \
      select(FD_SETSIZE, make_empty_pipe_set(&(fd_set){0}), NULL, NULL, NULL)) \
    X(pselect,    PARKS | CANCELLABLE, \
      pselect(FD_SETSIZE, make_empty_pipe_set(&(fd_set){0}), NULL, NULL, &one_hour, get_empty_signal_set())) \
    X(epoll_wait, PARKS | CANCELLABLE, epoll_wait(blocking_objects.epoll, &(struct epoll_event){0}, 1, -1)) \
    X(epoll_pwait, PARKS | CANCELLABLE, \
      epoll_pwait(blocking_objects.epoll, &(struct epoll_event){0}, 1, -1, get_empty_signal_set())) \
    X(nanosleep,  PARKS | CANCELLABLE, nanosleep(&one_hour, NULL)) \
    X(pause,      PARKS | CANCELLABLE, pause()) \
    X(sigsuspend, PARKS | CANCELLABLE, sigsuspend(get_empty_signal_set())) \
    X(sigtimedwait, PARKS | CANCELLABLE, sigtimedwait(get_empty_signal_set(), NULL, &one_hour)) \
    X(connect,    RESTARTS | CANCELLABLE, connect_to_full_backlog(0)) \
    X(open_fifo,  RESTARTS | CANCELLABLE, open("fifo", O_RDONLY)) \
    X(wait,       RESTARTS | CANCELLABLE, wait(NULL)) \
    X(flock,      RESTARTS, flock(open(".", O_RDONLY), LOCK_EX))

#define DEFINE_CALL(name, traits, call) static long block_in_##name(void) { return call; }
#define LIST_CALL(name, traits, call) {#name, traits, block_in_##name},

BLOCKING_CALLS(DEFINE_CALL)

static const struct blocking_call {
    const char *name;
    int traits;
    long (*block)(void);
} blocking_calls[] = {BLOCKING_CALLS(LIST_CALL)};
// clang-format on

static inline void fill_backlog(void) {
    int listener = open_socket(AF_UNIX, SOCK_STREAM);
    blocking_objects.full_backlog = (struct sockaddr_un){AF_UNIX, "socket"};
    CHECK_EQ(bind(listener, (struct sockaddr *)&blocking_objects.full_backlog,
                  sizeof blocking_objects.full_backlog),
             0);
    CHECK_EQ(listen(listener, 0), 0);
    while (connect_to_full_backlog(SOCK_NONBLOCK) == 0) {
    }
    CHECK_EQ(errno, EAGAIN);
}

static inline void wait_for_parent_exit(void) {
    close(blocking_objects.empty_pipe[1]);
    (void)!read(blocking_objects.empty_pipe[0], &blocking_objects.byte, 1);
}

static inline void prepare_blocking_calls(void) {
    struct sockaddr_in address;
    struct timeval timeout = {one_hour.tv_sec, 0};
    CHECK(!pipe(blocking_objects.empty_pipe) && !pipe(blocking_objects.full_pipe));
    start_child(wait_for_parent_exit);
    open_unix_pair(blocking_objects.empty_socket);
    open_unix_pair(blocking_objects.full_socket);
    open_unix_pair(blocking_objects.timed_socket);
    fill_send_buffer(blocking_objects.full_pipe[1]);
    fill_send_buffer(blocking_objects.full_socket[1]);
    fill_backlog();
    CHECK_EQ(setsockopt(blocking_objects.timed_socket[0], SOL_SOCKET, SO_RCVTIMEO, &timeout,
                        sizeof timeout),
             0);
    blocking_objects.listener = open_tcp_listener(&address);
    CHECK((blocking_objects.event_fd = eventfd(0, 0)) >= 0 &&
          (blocking_objects.epoll = epoll_create1(0)) >= 0);
    CHECK(!sem_init(&blocking_objects.semaphore, 0, 0) && !mkfifo("fifo", 0600));
    CHECK_EQ(flock(open(".", O_RDONLY), LOCK_EX), 0);
}
