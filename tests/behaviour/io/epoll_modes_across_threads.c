// Of many threads in one epoll_wait, a one-shot or edge event reaches exactly one, also when its
// descriptor is added while they wait. An epoll descriptor can itself be polled.
#include "harness.h"
#include <sys/epoll.h>

enum { THREAD_COUNT = 40 };
static int epoll, event_counts[THREAD_COUNT], returned_count;

static void wait_for_event(int i) {
    struct epoll_event event;
    announce_blocking();
    CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
    ADD(event_counts[event.data.u32], 1);
    ADD(returned_count, 1);
}

static void poll_epoll_fd(int i) {
    announce_blocking();
    CHECK_EQ(poll(&(struct pollfd){epoll, POLLIN}, 1, -1), 1);
}

static void add_ready_socket(int id, int mode) {
    int sockets[2];
    open_unix_pair(sockets);
    write_byte(sockets[1], 'x');
    CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, sockets[0],
                       &(struct epoll_event){EPOLLIN | mode, {.u32 = id}}),
             0);
}

int main(void) {
    epoll = epoll_create1(0);
    thread_group group = start_threads(THREAD_COUNT, wait_for_event);
    wait_until_parked(THREAD_COUNT);
    for (int id = 0; id < THREAD_COUNT; id++) {
        add_ready_socket(id, id % 2 ? EPOLLONESHOT : EPOLLET);
        WAIT_UNTIL(LOAD(returned_count) == id + 1);
    }
    join_threads(group);
    for (int id = 0; id < THREAD_COUNT; id++)
        CHECK_EQ(event_counts[id], 1);

    group = start_threads(THREAD_COUNT, poll_epoll_fd);
    wait_until_parked(THREAD_COUNT);
    add_ready_socket(0, 0);
    join_threads(group);
}
