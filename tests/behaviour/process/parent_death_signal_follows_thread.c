// A child that requested a parent-death signal gets it when the thread that forked it exits, and no
// sooner: not when CPU-bound threads exit and the process idles, and not when some other thread
// exits. That holds for main too, whose process then continues.
#include "harness.h"

enum { THREAD_COUNT = 8 };
static int stop, spinner_count, sockets[THREAD_COUNT][2];
static pid_t children[THREAD_COUNT];
static sem_t exit_permits[THREAD_COUNT];

static void spin_until_stopped(int i) {
    ADD(spinner_count, 1);
    while (!LOAD(stop)) {
    }
}

static void *fork_and_wait(void *arg) {
    long i = (long)arg;
    pid_t pid = fork_checked();
    if (!pid) {
        CHECK_EQ(prctl(PR_SET_PDEATHSIG, SIGKILL), 0);
        for (;;)
            write_byte(sockets[i][1], read_byte(sockets[i][1]));
    }
    close(sockets[i][1]);
    STORE(children[i], pid);
    sem_wait(&exit_permits[i]);
    return NULL;
}

static void expect_alive(int i) {
    char byte = 'a';
    CHECK(send(sockets[i][0], &byte, 1, MSG_NOSIGNAL) == 1 && read(sockets[i][0], &byte, 1) == 1,
          "child %d died before its thread", i);
}

static void do_nothing(void) {}

static void outlive_main(int) {
    int status;
    WAIT_UNTIL(waitpid(children[0], &status, WNOHANG) == children[0]);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "status %#x", status);
    CHECK_EQ(setgid(getgid()), 0); // which every remaining task must answer
    stop_idle_threads(start_idle_threads(MANY_THREADS));
    CHECK_EQ(reap_child(start_child(do_nothing)), 0);
    sigset_t awaited = make_signal_set(SIGUSR1);
    CHECK(!kill(getpid(), SIGUSR1) && sigwaitinfo(&awaited, nullptr) == SIGUSR1);
    exit(7);
}

static void exit_from_main(void) {
    open_unix_pair(sockets[0]);
    sem_init(&exit_permits[0], 0, 1);
    fork_and_wait(nullptr);
    expect_alive(0);
    mask_signal(SIG_BLOCK, SIGUSR1);
    start_threads(1, outlive_main);
    sleep_ms(30);
    pthread_exit(nullptr);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(exit_from_main)), 7);
    pthread_t forking_threads[THREAD_COUNT];
    thread_group spinners = start_threads(get_oversubscribed_count(), spin_until_stopped);
    WAIT_UNTIL(LOAD(spinner_count) == spinners.count);
    for (long i = 0; i < THREAD_COUNT; i++) {
        open_unix_pair(sockets[i]);
        sem_init(&exit_permits[i], 0, 0);
        CHECK_EQ(pthread_create(&forking_threads[i], NULL, fork_and_wait, (void *)i), 0);
        WAIT_UNTIL(LOAD(children[i]));
        expect_alive(i);
    }
    STORE(stop, 1);
    join_threads(spinners);
    sleep_ms(1500);
    for (int i = 0, status; i < THREAD_COUNT; i++) {
        for (int k = i; k < THREAD_COUNT; k++)
            expect_alive(k);
        sem_post(&exit_permits[i]);
        CHECK_EQ(pthread_join(forking_threads[i], NULL), 0);
        WAIT_UNTIL(waitpid(children[i], &status, WNOHANG) == children[i],
                   "child %d outlived its thread", i);
        CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "status %#x", status);
    }
}
