// Blocks every carrier while RLIMIT_NPROC forbids another. A second process forwards vtshim's
// messages, and restores the limit RETRY_PERIOD_MS after the first. The program must then resume.
#include "harness.h"
#include <sys/file.h>

enum { NOBODY_UID = 65534, WAITER_COUNT = 64, RETRY_PERIOD_MS = 300 };
static int message_pipe[2], restored_pipe[2];
static struct rlimit original_limit;
static sem_t start_semaphore;

static void restore_limit_after_message(void) {
    close(message_pipe[1]);
    char byte;
    do
        write_byte(2, byte = read_byte(message_pipe[0]));
    while (byte != '\n');
    sleep_ms(RETRY_PERIOD_MS);
    CHECK_EQ(prlimit(getppid(), RLIMIT_NPROC, &original_limit, NULL), 0);
    write_byte(restored_pipe[1], 'x');
    while (read(message_pipe[0], &byte, 1) == 1)
        write_byte(2, byte);
}

static int acquire_file_lock(void) {
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK_EQ(flock(fd, LOCK_EX), 0);
    return fd;
}

static void wait_for_lock(int i) {
    CHECK_EQ(sem_wait(&start_semaphore), 0);
    close(acquire_file_lock());
}

int main(void) {
    if (!geteuid() && setuid(NOBODY_UID))
        SKIP("the limit does not apply to root");
    CHECK(!pipe(message_pipe) && !pipe(restored_pipe) && !sem_init(&start_semaphore, 0, 0) &&
          !getrlimit(RLIMIT_NPROC, &original_limit));
    pid_t child = start_child(restore_limit_after_message);
    CHECK(dup2(message_pipe[1], 2) == 2 && !close(message_pipe[1]));

    int lock = acquire_file_lock();
    thread_group waiters = start_threads(WAITER_COUNT, wait_for_lock);
    limit_tasks_from_outside(1);
    for (int i = 0; i < WAITER_COUNT; i++)
        CHECK_EQ(sem_post(&start_semaphore), 0);
    read_byte(restored_pipe[0]);
    close(lock);
    join_threads(waiters);
    close(2);
    return reap_child(child);
}
