// kill with a thread's id prefers that thread. A thread's pidfd signals it, and reports its exit. A
// signal to oneself is handled before the call returns. Stop and continue cancel each other.
#include "harness.h"

enum { THREAD_PIDFD_FLAG = O_EXCL, OWN_THREAD_PIDFD = -10000 };
static int handler_tid, other_tid;
static sem_t resume_permit;

static void record_tid(int signal) { STORE(handler_tid, gettid()); }

static void wait_for_resume(int i) {
    STORE(other_tid, gettid());
    announce_blocking();
    while (sem_wait(&resume_permit)) {
    }
}

static void expect_handler_tid(int id) {
    WAIT_UNTIL(LOAD(handler_tid));
    CHECK_EQ(LOAD(handler_tid), id);
    STORE(handler_tid, 0);
}

static void expect_handled(void) {
    CHECK_EQ(LOAD(handler_tid), gettid());
    STORE(handler_tid, 0);
}

static long send_by_pidfd(int pidfd) {
    return syscall(SYS_pidfd_send_signal, pidfd, SIGUSR1, NULL, 0);
}

static void test_other_thread(void) {
    thread_group group = start_threads(1, wait_for_resume);
    wait_until_blocked(1);
    CHECK_EQ(kill(other_tid, SIGUSR1), 0);
    expect_handler_tid(other_tid);
    int pidfd = syscall(SYS_pidfd_open, other_tid, THREAD_PIDFD_FLAG); // since Linux 6.9
    if (pidfd >= 0) {
        CHECK_EQ(send_by_pidfd(pidfd), 0);
        expect_handler_tid(other_tid);
        CHECK_EQ(poll(&(struct pollfd){pidfd, POLLIN}, 1, 0), 0);
    }
    sem_post(&resume_permit);
    if (pidfd >= 0)
        CHECK_EQ(poll(&(struct pollfd){pidfd, POLLIN}, 1, -1), 1);
    join_threads(group);
}

static void test_own_thread(int i) {
    wait_until_blocked(0); // or main, as it leaves pthread_create, may take the signal first
    CHECK_EQ(kill(gettid(), SIGUSR1), 0);
    expect_handled();
    if (!send_by_pidfd(OWN_THREAD_PIDFD)) // since Linux 6.15
        expect_handled();
    CHECK_ERRNO(syscall(SYS_rt_sigqueueinfo, getpid(), SIGSEGV, NULL), EFAULT);
}

static void test_own_process(void) {
    int pidfd = syscall(SYS_pidfd_open, getpid(), 0);
    for (int round = 0; round < 100; round++) {
        CHECK_EQ(send_by_pidfd(pidfd), 0);
        expect_handled();
    }
}

static void test_stop_and_continue(int i) {
    CHECK(!raise(SIGTSTP) && !raise(SIGCONT));
    CHECK(!is_pending(SIGTSTP) && is_pending(SIGCONT));
    CHECK_EQ(kill(getpid(), SIGTSTP), 0);
    CHECK(is_pending(SIGTSTP) && !is_pending(SIGCONT));
    CHECK_EQ(raise(SIGCONT), 0);
    CHECK(!is_pending(SIGTSTP) && is_pending(SIGCONT));
}

int main(void) {
    sem_init(&resume_permit, 0, 0);
    set_signal_handler(SIGUSR1, record_tid, 0);
    mask_signal(SIG_BLOCK, SIGTSTP);
    mask_signal(SIG_BLOCK, SIGCONT);
    test_other_thread();
    run_in_thread(test_own_thread);
    test_own_thread(0);
    test_own_process();
    run_in_thread(test_stop_and_continue);
}
