// While one thread installs a seccomp filter, another still gets the lowest free descriptor.
//
// prints: using kernel threads
#include "support/filters.h"

static int is_installed;

static void open_repeatedly(int i) {
    int lowest_fd = dup(2);
    CHECK_EQ(close(lowest_fd), 0);
    announce_blocking();
    while (!LOAD(is_installed)) {
        usleep(100);
        for (int k = 0; k < 20; k++)
            CHECK(dup(2) == lowest_fd && !close(lowest_fd));
    }
}

static void block_forever(int i) { pause(); }

static void install_among_threads(void) {
    start_threads(MANY_THREADS, block_forever);
    thread_group group = start_threads(1, open_repeatedly);
    WAIT_UNTIL(LOAD(blocking_count));
    forbid_syscall_in_all_threads(SYS_reboot);
    ADD(is_installed, 1);
    join_threads(group);
}

int main(void) {
    for (int round = 0; round < 5; round++)
        CHECK_EQ(reap_child(start_child(install_among_threads)), 0);
}
