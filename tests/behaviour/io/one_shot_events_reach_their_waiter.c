// /proc/self/mountinfo reports each change to one check only, and that check is the waiter's own:
// in poll, and in an epoll set that got the file before the first thread, after it, or through a
// duplicate. EPOLLEXCLUSIVE wakes the waiter of one set.
#include "harness.h"
#include <sys/epoll.h>
#include <sys/mount.h>

enum { POLL, EARLY_SET, LATE_SET, DUPLICATED_SET, WAITER_COUNT };
enum { EXCLUSIVE_WAITER_COUNT = 8 };

static int set_fds[WAITER_COUNT], listener, stop_pipe[2], woken_count;

static int open_mount_table(void) {
    int fd = open("/proc/self/mountinfo", O_RDONLY);
    CHECK(fd >= 0);
    return fd;
}

static void add_member(int set_fd, int fd, uint32_t events) {
    CHECK_EQ(epoll_ctl(set_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){events, {.fd = fd}}), 0);
}

static void wait_for_mount(int index) {
    struct pollfd query = {open_mount_table(), POLLPRI, 0};
    struct epoll_event event;
    announce_blocking();
    CHECK_EQ(index == POLL ? poll(&query, 1, -1) : epoll_wait(set_fds[index], &event, 1, -1), 1);
    ADD(woken_count, 1);
}

static void test_mount_table(void) {
    if ((unshare(CLONE_NEWNS) && unshare(CLONE_NEWUSER | CLONE_NEWNS)) ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr))
        SKIP("cannot create a mount namespace");
    set_fds[EARLY_SET] = epoll_create1(0);
    add_member(set_fds[EARLY_SET], open_mount_table(), EPOLLPRI);
    start_idle_threads(1);
    set_fds[LATE_SET] = epoll_create1(0);
    set_fds[DUPLICATED_SET] = epoll_create1(0);
    int duplicate = dup(set_fds[DUPLICATED_SET]);
    CHECK_EQ(epoll_wait(set_fds[DUPLICATED_SET], &(struct epoll_event){}, 1, 1), 0);
    add_member(duplicate, open_mount_table(), EPOLLPRI);
    thread_group waiters = start_threads(WAITER_COUNT, wait_for_mount);
    wait_until_blocked(WAITER_COUNT);
    add_member(set_fds[LATE_SET], open_mount_table(), EPOLLPRI);
    if (mount("none", ".", "tmpfs", 0, nullptr))
        SKIP("cannot mount a tmpfs");
    WAIT_UNTIL(LOAD(woken_count) == WAITER_COUNT, "%d waiters woke", LOAD(woken_count));
    join_threads(waiters);
}

static void wait_exclusively(int index) {
    struct epoll_event event;
    int set_fd = epoll_create1(0);
    add_member(set_fd, listener, EPOLLIN | EPOLLEXCLUSIVE);
    add_member(set_fd, stop_pipe[0], EPOLLIN);
    announce_blocking();
    CHECK_EQ(epoll_wait(set_fd, &event, 1, -1), 1);
    ADD(woken_count, event.data.fd == listener);
}

static void test_exclusive_wake_up(void) {
    struct sockaddr_in address;
    listener = open_tcp_listener(&address);
    CHECK_EQ(pipe(stop_pipe), 0);
    thread_group waiters = start_threads(EXCLUSIVE_WAITER_COUNT, wait_exclusively);
    wait_until_blocked(EXCLUSIVE_WAITER_COUNT);
    open_tcp_connection(&address);
    WAIT_UNTIL(LOAD(woken_count));
    wait_until_blocked(0);
    write_byte(stop_pipe[1], 'x');
    join_threads(waiters);
    CHECK(woken_count <= EXCLUSIVE_WAITER_COUNT / 2, "%d waiters woke", woken_count);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(test_exclusive_wake_up)), 0);
    return reap_child(start_child(test_mount_table));
}
