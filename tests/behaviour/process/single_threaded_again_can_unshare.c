// unshare(CLONE_NEWUSER) needs a process with one thread. It fails while another thread lives,
// and works once all have been joined, or in a child forked from a threaded parent. Threads still
// work afterwards.
#include "harness.h"

enum { THREAD_COUNT = 16 };
static int release_pipe[2];

static void sleep_briefly(int i) { sleep_ms(2); }

static void wait_for_release(int i) {
    announce_blocking();
    read_byte(release_pipe[0]);
}

static ino_t get_user_namespace(void) {
    struct stat status;
    CHECK_EQ(stat("/proc/self/ns/user", &status), 0);
    return status.st_ino;
}

static ino_t new_namespace;
static void check_namespace(int i) {
    sleep_ms(2);
    CHECK_EQ(get_user_namespace(), new_namespace);
}

static void enter_namespace(void) {
    ino_t old_namespace = get_user_namespace();
    WAIT_UNTIL(unshare(CLONE_NEWUSER) ==
               0); // a joined thread may take a moment to leave the kernel
    CHECK((new_namespace = get_user_namespace()) != old_namespace);
    join_threads(start_threads(THREAD_COUNT, check_namespace));
}

static void fork_and_unshare(int i) {
    pid_t pid = fork_checked();
    if (!pid) {
        if (i)
            join_threads(start_threads(THREAD_COUNT, sleep_briefly));
        enter_namespace();
        _exit(0);
    }
    CHECK_EQ(reap_child(pid), 0);
}

int main(void) {
    pid_t trial_child = fork_checked();
    if (!trial_child)
        _exit(unshare(CLONE_NEWUSER) && errno != EINVAL);
    if (reap_child(trial_child) || access("/proc/self/ns/user", F_OK))
        SKIP("user namespaces are not permitted");
    CHECK_EQ(pipe(release_pipe), 0);
    thread_group group = start_threads(THREAD_COUNT, wait_for_release);
    wait_until_blocked(THREAD_COUNT);
    CHECK_ERRNO(unshare(CLONE_NEWUSER), EINVAL);
    join_threads(start_threads(2, fork_and_unshare));
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(release_pipe[1], 'x');
    join_threads(group);
    enter_namespace();
}
