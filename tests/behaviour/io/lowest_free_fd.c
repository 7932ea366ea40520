// New descriptors always take the lowest free number, before, while and after threads block.
#include "harness.h"

static int pipe_fds[2];

static void wait_for_eof(int i) {
    struct pollfd query = {pipe_fds[0], POLLIN};
    sleep_ms(1);
    announce_blocking();
    if (i % 2)
        CHECK_EQ(poll(&query, 1, -1), 1);
    CHECK_EQ(read(pipe_fds[0], &query, 1), 0);
}

static void expect_free_from(int first_fd) {
    for (int fd = first_fd; fd < 300; fd++)
        CHECK_EQ(dup(2), fd);
    for (int fd = first_fd; fd < 300; fd++)
        close(fd);
}

int main(void) {
    for (int fd = 3; fd < 300; fd++)
        close(fd); // whatever was inherited
    CHECK(!pipe(pipe_fds) && pipe_fds[0] == 3 && pipe_fds[1] == 4, "pipe returned %d and %d",
          pipe_fds[0], pipe_fds[1]);
    close(0);
    thread_group group = start_threads(MANY_THREADS, wait_for_eof);
    wait_until_parked(MANY_THREADS);
    CHECK_EQ(open("/dev/null", O_RDONLY), 0);
    expect_free_from(5);
    close(pipe_fds[1]);
    join_threads(group);
    expect_free_from(4);
}
