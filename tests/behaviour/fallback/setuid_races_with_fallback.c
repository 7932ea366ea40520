// seteuid changes every thread, even if another thread installs a seccomp filter during the call.
// That holds with libc unpatched too, and the threads can then be cancelled and joined.
//
// prints: using kernel threads: the program installs a seccomp filter
#include "support/filters.h"
#include <grp.h>

constexpr int NOBODY = 65534;
constexpr int THREAD_COUNT = 100;
static int tids[THREAD_COUNT], change_count, filter_is_installed;

static void block_forever(int index) {
    tids[index] = gettid();
    announce_blocking();
    for (;;)
        pause();
}

static void install_filter(int) {
    WAIT_UNTIL(LOAD(change_count));
    forbid_syscall_in_all_threads(SYS_reboot);
    STORE(filter_is_installed, 1);
}

static void race(void) {
    thread_group threads = start_threads(THREAD_COUNT, block_forever);
    wait_until_blocked(THREAD_COUNT);
    thread_group installer = start_threads(1, install_filter);
    // glibc aborts if a call fails in some threads only, as the second does unless all had the
    // first.
    do {
        CHECK_EQ(setresuid(NOBODY, NOBODY, 0), 0);
        CHECK_ERRNO(setgid(NOBODY), EPERM);
        CHECK_EQ(setresuid(0, 0, 0), 0);
        CHECK_EQ(setgroups(0, nullptr), 0);
        ADD(change_count, 1);
    } while (!LOAD(filter_is_installed));
    join_threads(installer);
    CHECK_EQ(setuid(NOBODY), 0);
    for (int i = 0; i < THREAD_COUNT && !is_libc_unpatched(); i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/task/%d/status", tids[i]);
        CHECK_EQ(read_status_field(path, "Uid:"), NOBODY);
    }
    cancel_threads(threads);
}

int main(void) {
    if (geteuid() || setgroups(0, nullptr))
        SKIP("needs root");
    for (int round = 0; round < 3; round++)
        CHECK_EQ(reap_child(start_child(race)), 0);
}
