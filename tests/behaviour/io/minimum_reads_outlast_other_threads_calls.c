// A read that holds some bytes and waits for SO_RCVLOWAT, VMIN or MSG_WAITALL continues when
// another thread changes its own timer slack or installs a filter. Passed descriptors do end
// MSG_WAITALL.
//
// prints: using kernel threads: .*seccomp
#include "support/filters.h"
#include <termios.h>

enum {
    TCP_LOW_WATER,
    UNIX_LOW_WATER,
    TCP_PEEK,
    UNIX_CREDENTIALS,
    TERMINAL,
    TERMINAL_WITH_GAP,
    CASE_COUNT
};
enum { MINIMUM = 8 };

static const char text[] = "abcdefghijk";
static int ends[CASE_COUNT][2];

static void open_terminal(int fds[2], int gap_deciseconds) {
    struct termios modes;
    fds[1] = posix_openpt(O_RDWR | O_NOCTTY);
    if (fds[1] < 0)
        SKIP("no pseudoterminals");
    CHECK(!unlockpt(fds[1]) && (fds[0] = open(ptsname(fds[1]), O_RDWR | O_NOCTTY)) >= 0);
    CHECK_EQ(tcgetattr(fds[0], &modes), 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = MINIMUM, modes.c_cc[VTIME] = gap_deciseconds;
    CHECK_EQ(tcsetattr(fds[0], TCSANOW, &modes), 0);
}

static void open_case(int index) {
    if (index >= TERMINAL)
        open_terminal(ends[index], index == TERMINAL ? 0 : 255);
    else
        (index == TCP_LOW_WATER || index == TCP_PEEK ? open_tcp_pair : open_unix_pair)(ends[index]);
    if (index <= UNIX_LOW_WATER)
        set_socket_option(ends[index][0], SO_RCVLOWAT, MINIMUM);
    if (index == UNIX_CREDENTIALS)
        set_socket_option(ends[index][0], SO_PASSCRED, 1);
    CHECK_EQ(write(ends[index][1], text, 3), 3);
}

static void read_minimum(int index) {
    char bytes[32];
    announce_blocking();
    long count = index == TCP_PEEK ? recv(ends[index][0], bytes, MINIMUM, MSG_WAITALL | MSG_PEEK)
                 : index == UNIX_CREDENTIALS ? recv(ends[index][0], bytes, MINIMUM, MSG_WAITALL)
                                             : read(ends[index][0], bytes, sizeof bytes);
    CHECK(count >= MINIMUM && !memcmp(bytes, text, count), "case %d read %ld bytes", index, count);
}

static void test_reads(void (*disturb)(void)) {
    for (int i = 0; i < CASE_COUNT; i++)
        open_case(i);
    thread_group readers = start_threads(CASE_COUNT, read_minimum);
    wait_until_blocked(CASE_COUNT);
    disturb();
    wait_until_blocked(0);
    for (int i = 0; i < CASE_COUNT; i++)
        CHECK_EQ(write(ends[i][1], text + 3, MINIMUM), MINIMUM);
    join_threads(readers);
}

static void change_timer_slack(void) { CHECK_EQ(prctl(PR_SET_TIMERSLACK, 1000L, 0L, 0L, 0L), 0); }
static void install_filter(void) { forbid_syscall_in_all_threads(SYS_reboot); }

static void receive_until_descriptor(int index) {
    char bytes[MINIMUM];
    announce_blocking();
    CHECK_EQ(recv(ends[0][0], bytes, sizeof bytes, MSG_WAITALL), 4);
}

static void test_passed_descriptor(void) {
    open_unix_pair(ends[0]);
    CHECK_EQ(write(ends[0][1], text, 3), 3);
    thread_group reader = start_threads(1, receive_until_descriptor);
    wait_until_blocked(1);
    pass_fd(ends[0][1], STDERR_FILENO);
    join_threads(reader);
}

int main(void) {
    test_passed_descriptor();
    test_reads(change_timer_slack);
    test_reads(install_filter);
}
