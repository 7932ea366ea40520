// With no descriptor free, accept fails with EMFILE and the connection waits, or with none it does
// not block. An accepted socket gets the flags that were requested and the listener's timeout, but
// not its O_NONBLOCK.
#include "harness.h"

static void check_accept(int i) {
    struct sockaddr_in address;
    struct timeval timeout = {0, 2000};
    int listener = open_tcp_listener(&address), last_fd = -1;
    CHECK_EQ(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
    int idle_listener = open_tcp_listener(&(struct sockaddr_in){});
    write_byte(open_tcp_connection(&address), 'x');
    set_soft_limit(RLIMIT_NOFILE, 64);
    for (int fd; (fd = dup(listener)) >= 0;)
        last_fd = fd;
    CHECK_ERRNO(accept(idle_listener, NULL, NULL), EMFILE);
    CHECK_ERRNO(accept(listener, NULL, NULL), EMFILE);
    CHECK(!close(last_fd) && !fcntl(listener, F_SETFL, O_NONBLOCK));
    CHECK_EQ(accept4(listener, NULL, NULL, SOCK_CLOEXEC), last_fd);
    CHECK(fcntl(last_fd, F_GETFD) == FD_CLOEXEC && !(fcntl(last_fd, F_GETFL) & O_NONBLOCK));
    CHECK_EQ(read_byte(last_fd), 'x');
    CHECK_ERRNO(read(last_fd, &(char){0}, 1), EAGAIN);
}

int main(void) { run_in_thread(check_accept); }
