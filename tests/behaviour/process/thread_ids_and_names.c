// Each live thread has its own stable gettid and its own name, inherited at first from its creator.
#include "harness.h"

enum { THREAD_COUNT = 64 };
static pid_t tids[THREAD_COUNT];
static int pipe_fds[2];

static void expect_name(pthread_t thread, int i) {
    char name[16], expected[16];
    snprintf(expected, sizeof expected, "worker-%d", i);
    CHECK_EQ(pthread_getname_np(thread, name, sizeof name), 0);
    CHECK(!strcmp(name, expected), "expected name '%s', got '%s'", expected, name);
}

static void rename_and_block(int i) {
    char name[16];
    expect_name(pthread_self(), -1);
    snprintf(name, sizeof name, "worker-%d", i);
    CHECK_EQ(i % 2 ? pthread_setname_np(pthread_self(), name) : prctl(PR_SET_NAME, name), 0);
    tids[i] = gettid();
    announce_blocking();
    read_byte(pipe_fds[0]);
    for (int round = 0; round < 5; round++) {
        sleep_ms(1);
        CHECK_EQ(gettid(), tids[i]);
        CHECK_EQ(syscall(SYS_gettid), tids[i]);
        expect_name(pthread_self(), i);
    }
}

int main(void) {
    CHECK_EQ(pipe(pipe_fds), 0);
    pthread_setname_np(pthread_self(), "worker--1");
    thread_group group = start_threads(THREAD_COUNT, rename_and_block);
    wait_until_blocked(THREAD_COUNT);
    CHECK_EQ(gettid(), getpid());
    for (int i = 0; i < THREAD_COUNT; i++) {
        CHECK(tids[i] > 0 && tids[i] != getpid(), "thread %d has tid %d", i, tids[i]);
        for (int j = 0; j < i; j++)
            CHECK(tids[i] != tids[j], "threads %d and %d share tid %d", i, j, tids[i]);
        CHECK_EQ(tgkill(getpid(), tids[i], 0), 0);
        expect_name(group.threads[i].id, i);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(pipe_fds[1], 'x');
    join_threads(group);
    expect_name(pthread_self(), -1);
}
