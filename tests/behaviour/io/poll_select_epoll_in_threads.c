// poll, select and epoll_wait time out, block, and report exactly the ready descriptor,
// level-triggered.
#include "harness.h"
#include <sys/epoll.h>
#include <sys/select.h>

static int sockets[MANY_THREADS][2], idle[2];

// Waits on fd and on idle[0], which is never ready; returns the number ready.
static int wait_for_input(int variant, int epoll_fd, int fd, int timeout_ms) {
    int ready_count;
    if (variant == 0) {
        struct pollfd queries[3] = {{idle[0], POLLIN, -1}, {-1, POLLIN, -1}, {fd, POLLIN, -1}};
        ready_count = poll(queries, 3, timeout_ms);
        CHECK(!queries[0].revents && !queries[1].revents &&
                  queries[2].revents == (ready_count ? POLLIN : 0),
              "revents %#x", queries[2].revents);
    } else if (variant == 1) {
        struct timeval timeout = {0, timeout_ms * 1000};
        fd_set set;
        FD_ZERO(&set);
        FD_SET(fd, &set);
        FD_SET(idle[0], &set);
        ready_count = select(FD_SETSIZE, &set, NULL, NULL, timeout_ms < 0 ? NULL : &timeout);
        CHECK(!FD_ISSET(idle[0], &set) && !!FD_ISSET(fd, &set) == ready_count);
        if (!ready_count)
            CHECK_EQ(timeout.tv_usec, 0);
    } else {
        struct epoll_event events[2];
        ready_count = epoll_wait(epoll_fd, events, 2, timeout_ms);
        if (ready_count > 0)
            CHECK_EQ(events[0].data.fd, fd);
    }
    return ready_count;
}

static void check_waits(int i) {
    int fd = sockets[i][0], variant = i % 3, epoll_fd = variant == 2 ? epoll_create1(0) : -1;
    if (variant == 2) {
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, idle[0],
                  &(struct epoll_event){EPOLLIN, {.fd = idle[0]}});
    }
    long start_time = get_time_ms();
    CHECK_EQ(wait_for_input(variant, epoll_fd, fd, 30), 0);
    CHECK(get_time_ms() - start_time >= 30, "variant %d timed out early", variant);
    announce_blocking();
    CHECK_EQ(wait_for_input(variant, epoll_fd, fd, -1), 1);
    CHECK_EQ(wait_for_input(variant, epoll_fd, fd, -1), 1);
    read_byte(fd);
    CHECK_EQ(wait_for_input(variant, epoll_fd, fd, 0), 0);
}

int main(void) {
    open_unix_pair(idle);
    for (int i = 0; i < MANY_THREADS; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, check_waits);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        write_byte(sockets[i][1], 'x');
    join_threads(group);
}
