// 200 threads in each of two processes accept on one listener; every thread gets one connection,
// never EAGAIN.
#include "harness.h"

static int listener;

static void serve_connection(int i) {
    announce_blocking();
    int fd = accept(listener, NULL, NULL);
    CHECK(fd >= 0);
    write_byte(fd, read_byte(fd) + 1);
    close(fd);
}

int main(void) {
    struct sockaddr_in address;
    int ready[2];
    listener = open_tcp_listener(&address);
    CHECK_EQ(pipe(ready), 0);
    pid_t child = fork_checked();
    thread_group group = start_threads(MANY_THREADS, serve_connection);
    wait_until_parked(MANY_THREADS);
    if (!child) {
        write_byte(ready[1], 'r');
        join_threads(group);
        return 0;
    }
    close(ready[1]);
    read_byte(ready[0]);
    for (int batch = 0; batch < 2 * MANY_THREADS / 8; batch++) {
        int fd[8];
        for (int k = 0; k < 8; k++)
            write_byte(fd[k] = open_tcp_connection(&address), k);
        for (int k = 0; k < 8; k++) {
            CHECK_EQ(read_byte(fd[k]), k + 1);
            close(fd[k]);
        }
    }
    join_threads(group);
    CHECK_EQ(reap_child(child), 0);
}
