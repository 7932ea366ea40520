// A collector can stop every thread in a handler, be it computing, blocked, or in a slow call; find
// each one's roots on its stack; and resume them all.
#include "harness.h"
#include <sys/file.h>

enum {
    COMPUTES,
    ALLOCATES,
    READS,
    FLOCKS,
    VARIANT_COUNT,
    THREAD_COUNT = 3 * VARIANT_COUNT,
    COLLECTION_COUNT = 10
};
enum { SIG_STOP = SIGUSR1, SIG_RESUME = SIGUSR2 };
static __thread int thread_index;
static struct {
    char *root, *stopped_at;
    long step_count;
} threads[THREAD_COUNT];
static int pipe_fds[2], started_count, done;
static sem_t acknowledged;

static void suspend_in_handler(int sig) {
    int saved_errno = errno;
    sigset_t all_but_resume;
    sigfillset(&all_but_resume);
    sigdelset(&all_but_resume, SIG_RESUME);
    threads[thread_index].stopped_at = __builtin_frame_address(0);
    sem_post(&acknowledged);
    sigsuspend(&all_but_resume);
    sem_post(&acknowledged);
    errno = saved_errno;
}

static void run_mutator(int i) {
    char root = 'r';
    thread_index = i;
    threads[i].root = &root;
    ADD(started_count, 1);
    if (i % VARIANT_COUNT == READS)
        read_byte(pipe_fds[0]);
    if (i % VARIANT_COUNT == FLOCKS)
        CHECK_EQ(flock(open(".", O_RDONLY), LOCK_SH), 0);
    while (!LOAD(done)) {
        void *volatile block = i % VARIANT_COUNT == ALLOCATES ? malloc(1 << 20) : NULL;
        free(block);
        ADD(threads[i].step_count, 1);
    }
    threads[i].root = NULL;
}

static void signal_all(thread_group group, int sig) {
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(pthread_kill(group.threads[i].id, sig), 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(sem_wait(&acknowledged), 0);
}

static long sum_steps(void) {
    long total = 0;
    for (int i = 0; i < THREAD_COUNT; i++)
        total += LOAD(threads[i].step_count);
    return total;
}

int main(void) {
    int lock = open(".", O_RDONLY);
    CHECK(!pipe(pipe_fds) && !flock(lock, LOCK_EX) && !sem_init(&acknowledged, 0, 0));
    set_signal_handler(SIG_STOP, suspend_in_handler, SA_RESTART);
    set_signal_handler(SIG_RESUME, handle_signal_noop, SA_RESTART);
    mask_signal(SIG_BLOCK, SIG_RESUME);
    thread_group group = start_threads(THREAD_COUNT, run_mutator);
    WAIT_UNTIL(LOAD(started_count) == THREAD_COUNT);
    for (int round = 0; round < COLLECTION_COUNT; round++) {
        signal_all(group, SIG_STOP);
        long step_count = sum_steps();
        for (int i = 0; i < THREAD_COUNT; i++) {
            long depth = threads[i].root - threads[i].stopped_at;
            CHECK(depth > 0 && depth < 64 << 10 && *threads[i].root == 'r', "thread %d", i);
        }
        sleep_ms(2);
        CHECK_EQ(sum_steps(), step_count);
        signal_all(group, SIG_RESUME);
    }
    STORE(done, 1);
    close(lock);
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(pipe_fds[1], 'x');
    join_threads(group);
}
