// After pthread_exit in main the other threads keep running and can join it; when the last one ends
// the process exits 0 and runs its atexit handlers once.
#include "harness.h"

enum { THREAD_COUNT = 40 };
static struct {
    int finished_count, finished_count_at_exit, exit_count;
} *shared;
static pthread_t main_thread;

static void record_exit(void) {
    shared->finished_count_at_exit = LOAD(shared->finished_count);
    ADD(shared->exit_count, 1);
}

static void sleep_then_exit(int i) {
    if (i == 0) {
        void *result;
        CHECK_EQ(pthread_join(main_thread, &result), 0);
        CHECK_EQ(result, 42);
        CHECK(!tgkill(getpid(), getpid(), 0) && !tgkill(getpid(), getpid(), SIGTERM), "a zombie");
    }
    sleep_ms(50 + i);
    ADD(shared->finished_count, 1);
}

int main(void) {
    shared = map_shared_memory(sizeof *shared);
    pid_t child = fork_checked();
    if (!child) {
        main_thread = pthread_self();
        atexit(record_exit);
        start_threads(THREAD_COUNT, sleep_then_exit);
        pthread_exit((void *)42);
    }
    CHECK_EQ(reap_child(child), 0);
    CHECK_EQ(shared->finished_count_at_exit, THREAD_COUNT);
    CHECK_EQ(shared->exit_count, 1);
}
