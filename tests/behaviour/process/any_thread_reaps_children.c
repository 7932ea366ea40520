// A child outlives the thread that forked it, any other thread can wait for it, SIGCHLD names it,
// and wait finds no child that the program did not make.
#include "harness.h"

static int release_pipe[2];
static pid_t child;

static void exit_when_released(void) { _exit(read_byte(release_pipe[0])); }
static void fork_child(int i) { child = start_child(exit_when_released); }

static void wait_for_child(int i) {
    sigset_t set = make_signal_set(SIGCHLD);
    siginfo_t info;
    CHECK_EQ(waitpid(child, NULL, WNOHANG), 0);
    write_byte(release_pipe[1], 9);
    CHECK_EQ(sigwaitinfo(&set, &info), SIGCHLD);
    CHECK(info.si_pid == child && info.si_code == CLD_EXITED && info.si_status == 9);
    CHECK(!waitid(P_ALL, 0, &info, WEXITED) && info.si_pid == child);
    CHECK_ERRNO(waitpid(-1, NULL, WNOHANG | __WALL), ECHILD);
}

int main(void) {
    CHECK_EQ(pipe(release_pipe), 0);
    mask_signal(SIG_BLOCK, SIGCHLD);
    for (int round = 0; round < 5; round++) {
        run_in_thread(fork_child);
        run_in_thread(wait_for_child);
    }
}
