// SIGSTOP and SIGTSTP, from outside or from a thread, stop every thread. After SIGCONT all resume,
// and blocked reads continue.
#include "harness.h"

static struct {
    long ticks;
    int should_stop_self, done;
} *shared;

static void count_ticks(int i) {
    for (; !LOAD(shared->done); sleep_ms(1)) {
        ADD(shared->ticks, 1);
        if (__atomic_exchange_n(&shared->should_stop_self, 0, __ATOMIC_SEQ_CST))
            raise(SIGTSTP);
    }
}

static void run_child(void) {
    CHECK_EQ(setpgid(0, 0), 0); // an orphaned process group ignores SIGTSTP
    CHECK_EQ(prctl(PR_SET_PDEATHSIG, SIGKILL), 0);
    thread_group group = start_idle_threads(MANY_THREADS);
    join_threads(start_threads(4, count_ticks));
    stop_idle_threads(group);
}

static void expect_stop_then_continue(pid_t pid, int sig) {
    int status;
    CHECK_EQ(waitpid(pid, &status, WUNTRACED), pid);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == sig, "status %#x", status);
    long ticks = LOAD(shared->ticks);
    sleep_ms(30);
    CHECK_EQ(LOAD(shared->ticks), ticks);
    CHECK_EQ(kill(pid, SIGCONT), 0);
    WAIT_UNTIL(LOAD(shared->ticks) > ticks + 10);
}

int main(void) {
    shared = map_shared_memory(sizeof *shared);
    pid_t pid = start_child(run_child);
    WAIT_UNTIL(LOAD(shared->ticks) > 0);
    CHECK_EQ(kill(pid, SIGSTOP), 0);
    expect_stop_then_continue(pid, SIGSTOP);
    CHECK_EQ(kill(pid, SIGTSTP), 0);
    expect_stop_then_continue(pid, SIGTSTP);
    STORE(shared->should_stop_self, 1);
    expect_stop_then_continue(pid, SIGTSTP);
    STORE(shared->done, 1);
    CHECK_EQ(reap_child(pid), 0);
}
