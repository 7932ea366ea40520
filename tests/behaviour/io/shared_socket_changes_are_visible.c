// O_NONBLOCK and SO_RCVTIMEO belong to the open socket. A change takes effect immediately, whether
// it is made through a duplicate, by a forked child, or by a process that was sent the descriptor.
#include "harness.h"
#include <sys/ioctl.h>

enum { DUPLICATE, FORKED, SENT, VARIANT_COUNT };
enum { BLOCKING, NONBLOCKING, TIMED };
static int sockets[2], command_sockets[2], rights_sockets[2], child_receives_fd;

static void apply_setting(int fd, int setting) {
    struct timeval timeout = {0, setting == TIMED ? 2000 : 0};
    CHECK_EQ(ioctl(fd, FIONBIO, &(int){setting == NONBLOCKING}), 0);
    CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
}

static void serve_commands(void) {
    int fd = child_receives_fd ? pass_fd(rights_sockets[0], -1) : sockets[0];
    close(command_sockets[0]);
    for (char setting; read(command_sockets[1], &setting, 1) == 1;
         write_byte(command_sockets[1], setting))
        apply_setting(fd, setting);
}

static void change_setting(int variant, int setting) {
    if (variant == DUPLICATE) {
        int copy = dup(sockets[0]);
        apply_setting(copy, setting);
        close(copy);
    } else {
        write_byte(command_sockets[0], setting);
        read_byte(command_sockets[0]);
    }
}

static void read_socket(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(sockets[0]), 'x');
}

static void expect_blocking(void) {
    thread_group group = start_threads(1, read_socket);
    wait_until_blocked(1);
    write_byte(sockets[1], 'x');
    join_threads(group);
}

static void check_variant(int variant) {
    pid_t pid = 0;
    open_unix_pair(command_sockets);
    open_unix_pair(rights_sockets);
    child_receives_fd = variant == SENT;
    if (variant == SENT)
        pid = start_child(serve_commands);
    open_tcp_pair(sockets);
    expect_blocking();
    if (variant == FORKED)
        pid = start_child(serve_commands);
    if (variant == SENT)
        pass_fd(rights_sockets[1], sockets[0]);
    for (int setting = NONBLOCKING; setting <= TIMED; setting++) {
        change_setting(variant, setting);
        CHECK(read(sockets[0], &(char){0}, 1) == -1 && errno == EAGAIN, "variant %d, setting %d",
              variant, setting);
        change_setting(variant, BLOCKING);
        expect_blocking();
    }
    close(command_sockets[0]);
    if (pid)
        CHECK_EQ(reap_child(pid), 0);
}

// A negative timeout makes a read non-blocking, but getsockopt does not show it.
static void check_negative_timeout(void) {
    struct timeval timeout = {-1, 0};
    open_unix_pair(sockets);
    int copy = dup(sockets[0]);
    expect_blocking();
    CHECK_EQ(setsockopt(copy, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
    CHECK_ERRNO(read(sockets[0], &(char){0}, 1), EAGAIN);
    open_unix_pair(sockets); // and a dup3 that fails leaves its target as it was
    CHECK_EQ(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), 0);
    CHECK_ERRNO(dup3(copy, sockets[0], -1), EINVAL);
    CHECK_ERRNO(read(sockets[0], &(char){0}, 1), EAGAIN);
}

static void check_all_variants(int i) {
    check_negative_timeout();
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        check_variant(variant);
}

int main(void) { run_in_thread(check_all_variants); }
