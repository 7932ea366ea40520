// A signal that another process sends during an exec is not lost. A blocked one is pending in the
// new program. Any other runs the old program's handler, or kills the new program.
#include "harness.h"

// A long argument list makes the exec last until the signal has been sent.
constexpr int ARGUMENT_COUNT = 50'000;
constexpr int KILLED_STATUS = 128;
static int start_pipe[2];
static bool blocks_signal, execs_in_thread;

static void signal_parent(void) {
    char byte;
    CHECK_EQ(read(start_pipe[0], &byte, 1), 1);
    usleep(200);
    CHECK_EQ(kill(getppid(), SIGRTMIN), 0);
}

static void exit_as_if_killed(int number) { _exit(KILLED_STATUS + number); }

static void exec_self(int index) {
    static char *arguments[ARGUMENT_COUNT + 1];
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        arguments[i] = "x";
    mask_signal(blocks_signal ? SIG_BLOCK : SIG_UNBLOCK, SIGRTMIN);
    CHECK_EQ(write(start_pipe[1], "", 1), 1);
    CHECK_EQ(execv("/proc/self/exe", arguments), 0);
}

static void exec_while_signalled(void) {
    CHECK_EQ(pipe(start_pipe), 0);
    start_child(signal_parent);
    set_signal_handler(SIGRTMIN, exit_as_if_killed, 0);
    stop_idle_threads(start_idle_threads(1));
    mask_signal(SIG_BLOCK, SIGRTMIN);
    if (execs_in_thread)
        run_in_thread(exec_self);
    else
        exec_self(0);
}

int main(int argument_count, char **arguments) {
    if (argument_count == ARGUMENT_COUNT) {
        CHECK(wait(nullptr) > 0);
        CHECK(is_pending(SIGRTMIN));
        return 0;
    }
    for (int variant = 0; variant < 4; variant++) {
        blocks_signal = variant & 1;
        execs_in_thread = variant & 2;
        CHECK_EQ(reap_child(start_child(exec_while_signalled)),
                 blocks_signal ? 0 : KILLED_STATUS + SIGRTMIN);
    }
}
