// When another process lowers RLIMIT_NPROC, fork fails with EAGAIN and existing threads continue.
// pthread_create fails with EAGAIN too, unless vtshim is already active: a virtual thread is not a
// task. Threads that block in the kernel at the limit stall no other thread once it is raised.
//
// prints: using kernel threads: no kernel thread can be started
// may print: cannot start a carrier
#include "support/filters.h"
#include <sys/file.h>

enum { NOBODY = 65534, LOCKER_COUNT = 24 };
static int finished_count, limit_pipe[2], lock_fds[2];
static sem_t lock_permits;

static void *sleep_briefly(void *arg) {
    sleep_ms(2);
    ADD(finished_count, 1);
    return arg;
}

static void forbid_tasks(void) {
    limit_tasks_from_outside(1);
    pid_t pid = fork();
    if (!pid)
        _exit(0);
    CHECK(pid == -1 && errno == EAGAIN);
}

// Returns how many of MANY_THREADS threads were created and ran to completion.
static int try_threads(void) {
    pthread_t threads[MANY_THREADS];
    int thread_count = 0;
    for (int i = 0; i < MANY_THREADS; i++) {
        int error = pthread_create(&threads[thread_count], NULL, sleep_briefly, NULL);
        CHECK(!error || error == EAGAIN, "error %d", error);
        thread_count += !error;
    }
    while (thread_count--)
        CHECK_EQ(pthread_join(threads[thread_count], NULL), 0);
    return finished_count;
}

static void test_limit_before_threads(void) {
    forbid_tasks();
    CHECK_EQ(try_threads(), 0);
}

static void test_limit_after_threads(void) {
    thread_group group = start_idle_threads(MANY_THREADS);
    forbid_tasks();
    CHECK_EQ(try_threads(), is_parking_expected() ? MANY_THREADS : 0);
    stop_idle_threads(group);
}

// vtshim needs a task for each thread before it can allow a filter. It keeps none if some fail.
static void test_fallback_without_tasks(void) {
    if (!is_parking_expected() || unshare(CLONE_NEWUSER)) // which has a count of its own
        return;
    thread_group group = start_idle_threads(MANY_THREADS);
    limit_tasks_from_outside(MANY_THREADS / 2);
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    CHECK_ERRNO(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}),
                ENOMEM);
    wait_until_parked(0);
    stop_idle_threads(group);
}

static void take_shared_lock(int index) {
    announce_blocking();
    CHECK_EQ(sem_wait(&lock_permits), 0);
    announce_blocking();
    CHECK_EQ(flock(lock_fds[1], LOCK_SH), 0);
}

// Runs in another process, because every carrier of the parent may be blocked.
static void raise_parent_limit(void) {
    struct rlimit limit;
    CHECK(!close(limit_pipe[1]) && !getrlimit(RLIMIT_NPROC, &limit));
    read_byte(limit_pipe[0]);
    sleep_ms(100);
    CHECK_EQ(prlimit(getppid(), RLIMIT_NPROC, &limit, NULL), 0);
}

static void test_limit_is_raised(void) {
    CHECK(!pipe(limit_pipe) && !sem_init(&lock_permits, 0, 0));
    pid_t child = start_child(raise_parent_limit);
    CHECK(!pipe(lock_fds) && !flock(lock_fds[0], LOCK_EX)); // two open files of one inode
    thread_group lockers = start_threads(LOCKER_COUNT, take_shared_lock);
    wait_until_parked(LOCKER_COUNT);
    forbid_tasks();
    write_byte(limit_pipe[1], 'x');
    for (int i = 0; i < LOCKER_COUNT; i++)
        CHECK_EQ(sem_post(&lock_permits), 0);
    wait_until_blocked(LOCKER_COUNT);
    CHECK_EQ(close(lock_fds[0]), 0);
    join_threads(lockers);
    CHECK_EQ(reap_child(child), 0);
}

int main(void) {
    if (!geteuid() && setuid(NOBODY))
        SKIP("the limit does not apply to root");
    CHECK_EQ(reap_child(start_child(test_limit_before_threads)), 0);
    CHECK_EQ(reap_child(start_child(test_limit_after_threads)), 0);
    CHECK_EQ(reap_child(start_child(test_limit_is_raised)), 0);
    CHECK_EQ(reap_child(start_child(test_fallback_without_tasks)), 0);
}
