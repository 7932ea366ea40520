// A descriptor number that fclose, close_range or a raw close frees, and that SCM_RIGHTS reuses,
// behaves as the new file, with no cached state of the old one.
#include "harness.h"

static int fd;

static void read_descriptor(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(fd), 'x');
}

static void check_blocking_read(int peer) {
    thread_group group = start_threads(1, read_descriptor);
    wait_until_blocked(1);
    write_byte(peer, 'x');
    join_threads(group);
}

static void check_reuse(int i) {
    int rights_sockets[2];
    open_unix_pair(rights_sockets);
    for (int variant = 0; variant < 6; variant++) {
        int old_fds[2], new_fds[2];
        char byte;
        open_unix_pair(old_fds);
        if (variant & 1)
            CHECK_EQ(pipe(new_fds), 0);
        else
            open_unix_pair(new_fds);
        fd = old_fds[0];
        check_blocking_read(old_fds[1]);
        fcntl(fd, F_SETFL, O_NONBLOCK);
        CHECK_ERRNO(read(fd, &byte, 1), EAGAIN);
        pass_fd(rights_sockets[1], new_fds[0]);
        if (variant / 2 == 0) {
            FILE *stream = fdopen(fd, "r");
            CHECK(stream && !fclose(stream));
        }
        if (variant / 2 == 1)
            CHECK_EQ(close_range(fd, fd, 0), 0);
        if (variant / 2 == 2)
            CHECK_EQ(syscall(SYS_close, fd), 0);
        CHECK_EQ(read(old_fds[1], &byte, 1), 0);
        CHECK_EQ(pass_fd(rights_sockets[0], -1), fd);
        check_blocking_read(new_fds[1]);
    }
}

int main(void) { run_in_thread(check_reuse); }
