// When the main thread's read has some bytes and waits for a minimum count, it does not return
// early without a signal.
#include "harness.h"
#include <termios.h>

enum { PART_SIZE = 4, TOTAL_SIZE = 2 * PART_SIZE };
static char bytes[TOTAL_SIZE];
static int fds[2];

static long call_read(void) { return read(fds[0], bytes, TOTAL_SIZE); }
static long call_peek(void) { return recv(fds[0], bytes, TOTAL_SIZE, MSG_WAITALL | MSG_PEEK); }

static long call_recvmsg_with_control(void) {
    long control[8];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, TOTAL_SIZE},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    return recvmsg(fds[0], &message, MSG_WAITALL);
}

static void write_part(void) { CHECK_EQ(write(fds[1], "part", PART_SIZE), PART_SIZE); }

static void write_after_delay(int i) {
    sleep_ms(60);
    write_part();
}

static void check_full_count(long (*receive)(void)) {
    write_part();
    thread_group writer = start_threads(1, write_after_delay);
    mask_signal(is_masked(SIGUSR1) ? SIG_UNBLOCK : SIG_BLOCK, SIGUSR1);
    CHECK_EQ(receive(), TOTAL_SIZE);
    join_threads(writer);
}

static void open_raw_terminal(void) {
    struct termios modes;
    CHECK((fds[1] = posix_openpt(O_RDWR | O_NOCTTY)) >= 0 && !unlockpt(fds[1]));
    CHECK((fds[0] = open(ptsname(fds[1]), O_RDWR | O_NOCTTY)) >= 0);
    CHECK_EQ(tcgetattr(fds[0], &modes), 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = TOTAL_SIZE;
    CHECK_EQ(tcsetattr(fds[0], TCSANOW, &modes), 0);
}

int main(void) {
    thread_group idle_threads = start_idle_threads(1);
    bind_to_kernel_thread();
    open_raw_terminal();
    check_full_count(call_read);
    open_tcp_pair(fds);
    check_full_count(call_recvmsg_with_control);
    check_full_count(call_peek);
    open_unix_pair(fds);
    set_socket_option(fds[0], SO_RCVLOWAT, TOTAL_SIZE);
    check_full_count(call_read);
    stop_idle_threads(idle_threads);
}
