// A blocking connect reports ECONNREFUSED itself, and waits (no EAGAIN) while an AF_UNIX backlog is
// full.
#include "harness.h"
#include <sys/un.h>

enum { THREAD_COUNT = 50 };
static struct sockaddr_in refusing_address;
static struct sockaddr_un unix_address = {AF_UNIX};
static socklen_t unix_address_size = sizeof unix_address;
static int connected_count;

static void connect_twice(int i) {
    int fd = open_socket(AF_INET, SOCK_STREAM);
    CHECK_ERRNO(connect(fd, (struct sockaddr *)&refusing_address, sizeof refusing_address),
                ECONNREFUSED);
    close(fd);
    fd = open_socket(AF_UNIX, SOCK_STREAM);
    announce_blocking();
    CHECK_EQ(connect(fd, (struct sockaddr *)&unix_address, unix_address_size), 0);
    ADD(connected_count, 1);
    CHECK_EQ(read_byte(fd), 'w');
}

int main(void) {
    open_bound_socket(SOCK_STREAM, &refusing_address); // bound but not listening
    int listener = open_socket(AF_UNIX, SOCK_STREAM);
    CHECK_EQ(bind(listener, (struct sockaddr *)&unix_address, sizeof(sa_family_t)), 0); // autobind
    getsockname(listener, (struct sockaddr *)&unix_address, &unix_address_size);
    listen(listener, 1);
    thread_group group = start_threads(THREAD_COUNT, connect_twice);
    wait_until_blocked(THREAD_COUNT);
    CHECK(LOAD(connected_count) <= 2, "%d connected through a backlog of 1", LOAD(connected_count));
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(accept(listener, NULL, NULL), 'w');
    join_threads(group);
}
