// Reads on an eventfd, a timerfd and a pty block until there is something to read, then return it.
#include "harness.h"
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum { THREAD_COUNT = 48 };
static int event_fd, timer[THREAD_COUNT], master[THREAD_COUNT], returned_count;

static void read_special_file(int i) {
    uint64_t value = 0;
    char line[64];
    if (i % 3 == 2) {
        CHECK_EQ(ptsname_r(master[i], line, sizeof line), 0);
        int tty = open(line, O_RDWR | O_NOCTTY);
        announce_blocking();
        CHECK_EQ(read(tty, line, sizeof line), 3); // canonical mode: one line per read
        CHECK_EQ(read(tty, line, sizeof line), 4);
    } else {
        announce_blocking();
        CHECK_EQ(read(i % 3 ? timer[i] : event_fd, &value, 8), 8);
        CHECK_EQ(value, 1);
    }
    ADD(returned_count, 1);
}

int main(void) {
    struct itimerspec expiry = {.it_value = {0, 10000000}};
    event_fd = eventfd(0, EFD_SEMAPHORE);
    for (int i = 1; i < THREAD_COUNT; i += 3)
        timer[i] = timerfd_create(CLOCK_MONOTONIC, 0);
    for (int i = 2; i < THREAD_COUNT; i += 3) {
        master[i] = posix_openpt(O_RDWR | O_NOCTTY);
        if (master[i] < 0 || unlockpt(master[i]))
            SKIP("no ptys");
    }
    thread_group group = start_threads(THREAD_COUNT, read_special_file);
    wait_until_blocked(THREAD_COUNT);
    CHECK_EQ(LOAD(returned_count), 0);
    eventfd_write(event_fd, THREAD_COUNT / 3);
    for (int i = 1; i < THREAD_COUNT; i += 3)
        timerfd_settime(timer[i], 0, &expiry, NULL);
    for (int i = 2; i < THREAD_COUNT; i += 3)
        CHECK_EQ(write(master[i], "ab\ncde\n", 7), 7);
    join_threads(group);
}
