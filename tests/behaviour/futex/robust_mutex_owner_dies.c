// When the owner of a robust mutex exits, or its process is killed, exactly one waiter gets
// EOWNERDEAD.
#include "harness.h"

enum { THREAD_COUNT = 16 };
static pthread_mutex_t *mutex;
static int locked_pipe[2], release_pipe[2], owner_dead_count;

static void lock_and_exit(int i) {
    CHECK_EQ(pthread_mutex_lock(mutex), 0);
    write_byte(locked_pipe[1], 'h');
    read_byte(release_pipe[0]);
}

static void lock_and_recover(int i) {
    announce_blocking();
    int result = pthread_mutex_lock(mutex);
    if (result == EOWNERDEAD) {
        owner_dead_count++;
        result = pthread_mutex_consistent(mutex);
    }
    CHECK_EQ(result, 0);
    CHECK_EQ(pthread_mutex_unlock(mutex), 0);
}

static thread_group start_waiters(void) {
    read_byte(locked_pipe[0]);
    thread_group group = start_threads(THREAD_COUNT, lock_and_recover);
    wait_until_blocked(THREAD_COUNT);
    return group;
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    mutex = map_shared_memory(sizeof *mutex);
    CHECK_EQ(pthread_mutex_init(mutex, &attributes), 0);
    CHECK(!pipe(locked_pipe) && !pipe(release_pipe));

    thread_group owner_thread = start_threads(1, lock_and_exit), group = start_waiters();
    write_byte(release_pipe[1], 'x');
    join_threads(group);
    join_threads(owner_thread);
    CHECK_EQ(owner_dead_count, 1);

    pid_t child = fork_checked();
    if (!child) {
        run_in_thread(lock_and_exit);
        _exit(1);
    }
    group = start_waiters();
    kill(child, SIGKILL);
    join_threads(group);
    CHECK_EQ(reap_child(child), 128 + SIGKILL);
    CHECK_EQ(owner_dead_count, 2);
}
