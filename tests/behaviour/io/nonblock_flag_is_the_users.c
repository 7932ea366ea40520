// O_NONBLOCK is set only when the program set it: neither fcntl nor an exec'd child sharing the
// descriptor ever sees it otherwise, and the program's own setting is honoured.
#include "harness.h"

static int channels[MANY_THREADS][2];

static void toggle_nonblock(int i) {
    int fd = channels[i][0];
    char byte;
    announce_blocking();
    read_byte(fd);
    int flags = fcntl(fd, F_GETFL);
    CHECK_EQ(flags & O_NONBLOCK, 0);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    CHECK(fcntl(fd, F_GETFL) & O_NONBLOCK);
    CHECK_ERRNO(read(fd, &byte, 1), EAGAIN);
    fcntl(fd, F_SETFL, flags);
    announce_blocking();
    read_byte(fd);
}

int main(int argc, char **argv) {
    if (argc > 1) { // the child, started with an empty environment
        for (int i = 1; i < argc; i++)
            CHECK_EQ(fcntl(parse_number(argv[i]), F_GETFL) & O_NONBLOCK, 0);
        return 0;
    }
    char *args[MANY_THREADS + 2] = {argv[0]}, *empty_environment[] = {NULL};
    for (int i = 0; i < MANY_THREADS; i++) {
        if (i % 3 == 0)
            CHECK_EQ(pipe(channels[i]), 0);
        else if (i % 3 == 1)
            open_unix_pair(channels[i]);
        else
            open_tcp_pair(channels[i]);
        CHECK(asprintf(&args[i + 1], "%d", channels[i][0]) > 0);
    }
    thread_group group = start_threads(MANY_THREADS, toggle_nonblock);
    for (int round = 0; round < 2; round++) {
        wait_until_parked(MANY_THREADS);
        for (int i = 0; i < MANY_THREADS; i++)
            CHECK_EQ(fcntl(channels[i][0], F_GETFL) & O_NONBLOCK, 0);
        pid_t child = fork_checked();
        if (!child) {
            execve(argv[0], args, empty_environment);
            _exit(2);
        }
        CHECK_EQ(reap_child(child), 0);
        for (int i = 0; i < MANY_THREADS; i++)
            write_byte(channels[i][1], 'x');
    }
    join_threads(group);
}
