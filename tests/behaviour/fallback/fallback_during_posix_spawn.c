// A seccomp filter for all threads does not wait for one that is suspended in posix_spawn. That
// thread then continues with its id, signal state and robust list, and can be joined, although the
// filter forbids a call that restores such state.
//
// prints: using kernel threads: the program installs a seccomp filter
#include "support/filters.h"
#include <spawn.h>
#include <sys/stat.h>

static pthread_mutex_t robust_mutex;
static int handled_by;

static void record_handler_thread(int) { STORE(handled_by, gettid()); }

static void spawn_fifo_reader(int) {
    posix_spawn_file_actions_t actions;
    pid_t pid, id = gettid();
    CHECK_EQ(pthread_mutex_lock(&robust_mutex), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 3, "started", O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, 4, "fifo", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 5, "missing", O_RDONLY, 0);
    CHECK_EQ(
        posix_spawn(&pid, "/bin/true", &actions, nullptr, (char *[]){"true", nullptr}, environ),
        ENOENT);
    CHECK_EQ(gettid(), id);
    CHECK_EQ(LOAD(handled_by), id);
}

int main(void) {
    pthread_mutexattr_t attributes;
    CHECK(!pthread_mutexattr_init(&attributes) &&
          !pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
    CHECK(!pthread_mutex_init(&robust_mutex, &attributes) && !mkfifo("fifo", 0600));
    set_signal_handler(SIGUSR1, record_handler_thread, 0);
    thread_group spawner = start_threads(1, spawn_fifo_reader);
    WAIT_UNTIL(!access("started", F_OK));
    CHECK_EQ(pthread_kill(spawner.threads[0].id, SIGUSR1), 0);
    forbid_syscall_in_all_threads(SYS_set_tid_address);
    CHECK(open("fifo", O_WRONLY) >= 0);
    join_threads(spawner);
    CHECK_EQ(pthread_mutex_lock(&robust_mutex), EOWNERDEAD);
}
