// RLIMIT_NPROC does not affect existing threads: all can block in the kernel at once. That holds
// whether the program lowers the limit, or gives up root's exemption from it.
//
// prints: using kernel threads: the program limits its number of tasks
#include "harness.h"
#include <sys/file.h>

constexpr int NOBODY = 65534;
constexpr int LOCKER_COUNT = 24;
static int lock_fds[2];
static pthread_barrier_t limit_applied;

// Thread 0 releases the lock, once the others have blocked on it.
static void use_lock(int index) {
    pthread_barrier_wait(&limit_applied);
    if (index) {
        announce_blocking();
        CHECK_EQ(flock(lock_fds[1], LOCK_SH), 0);
        CHECK(geteuid());
    } else {
        wait_until_blocked(LOCKER_COUNT);
        CHECK_EQ(close(lock_fds[0]), 0);
    }
}

static void leave_root(void) {
    if (!geteuid() && setuid(NOBODY))
        SKIP("the limit does not apply to root");
}

static void forbid_tasks(void) { set_soft_limit(RLIMIT_NPROC, 0); }

static void check_lockers(void (*before_threads)(void), void (*after_threads)(void)) {
    before_threads();
    CHECK(!pipe(lock_fds) && !flock(lock_fds[0], LOCK_EX)); // two open files of one inode
    CHECK_EQ(pthread_barrier_init(&limit_applied, nullptr, LOCKER_COUNT + 2), 0);
    thread_group threads = start_threads(LOCKER_COUNT + 1, use_lock);
    after_threads();
    pthread_barrier_wait(&limit_applied);
    join_threads(threads);
}

static void test_limit_after_threads(void) { check_lockers(leave_root, forbid_tasks); }
static void test_setuid_after_threads(void) { check_lockers(forbid_tasks, leave_root); }

int main(void) {
    int exit_code = reap_child(start_child(test_limit_after_threads));
    return exit_code || geteuid() ? exit_code : reap_child(start_child(test_setuid_after_threads));
}
