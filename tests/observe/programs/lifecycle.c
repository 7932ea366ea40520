// Scenarios in which an observed process forks, execs, falls back or terminates.
#include "scenario.h"

#include "sampling.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void activate_runtime(void) { run_thread(do_nothing); }
static void call_exit(void) { activate_runtime(), _exit(7); }
static void call_abort(void) { activate_runtime(), abort(); }
static void activate_and_wait(void) { activate_runtime(), wait_for_test(); }

static void dereference_null(void) {
    static int *volatile null_pointer;
    activate_runtime();
    *null_pointer = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

// The child has two threads, and ends after its parent.
static void fork_orphan(void) {
    int pipe_fds[2];
    char byte;
    activate_runtime();
    CHECK(!pipe(pipe_fds));
    if (!fork()) {
        close(pipe_fds[1]);
        CHECK(read(pipe_fds[0], &byte, 1) == 0);
        activate_runtime(), activate_runtime();
    }
}

static void *wait_after_main(void *main_thread) {
    pthread_join((pthread_t)main_thread, nullptr);
    wait_for_test();
    exit(0);
}

// With a child, the process's first kernel thread exits too.
static void exit_from_main(void) {
    start_thread(wait_after_main, (void *)pthread_self());
    if (!fork())
        _exit(0);
    pthread_exit(nullptr);
}

static void expect_no_child(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    activate_runtime();
    usleep(100000);
    CHECK(waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD);
    CHECK(!sigpending(&signals) && !sigismember(&signals, SIGCHLD));
}

static void expect_no_child_as_reaper(void) {
    CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
    expect_no_child();
}

// Would hang if the inspector held the pipe, and fails if it took a low number.
static void expect_descriptors_untouched(void) {
    int pipe_fds[2];
    char byte;
    CHECK(!pipe(pipe_fds));
    activate_runtime();
    int next_fd = dup(0);
    CHECK(next_fd >= 0 && next_fd == pipe_fds[1] + 1);
    close(pipe_fds[1]);
    CHECK(read(pipe_fds[0], &byte, 1) == 0);
}

static void reuse_stderr(void) {
    close(STDERR_FILENO);
    CHECK(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
}

static void reuse_stderr_early(void) { reuse_stderr(), activate_runtime(); }
static void reuse_stderr_late(void) { activate_runtime(), reuse_stderr(); }
static void change_directory(void) { CHECK(!chdir("/")), activate_runtime(); }

// The arguments after the scenario's name, which an exec passes on.
static char **remaining_scenarios;

static void exec_next(void) {
    remaining_scenarios[-1] = "lifecycle";
    CHECK(!execv("/proc/self/exe", remaining_scenarios - 1));
}

static void exec_immediately(void) { activate_runtime(), exec_next(); }
static void exec_after_wait(void) { activate_and_wait(), activate_runtime(), exec_next(); }

// As a daemon does. It ends once the test has seen the pipe close.
static void close_stderr(void) {
    activate_runtime();
    close(STDERR_FILENO);
    wait_for_test();
}

static void install_filter(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    activate_runtime();
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}));
    wait_for_test();
}

static void activate_in_handler([[maybe_unused]] int number) { activate_runtime(); }

// The runtime skips activation if the first thread is started on a signal stack.
static void activate_on_signal_stack(void) {
    static char stack[1 << 20];
    struct sigaction action = {.sa_handler = activate_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr));
    CHECK(!sigaction(SIGUSR1, &action, nullptr) && !raise(SIGUSR1));
    wait_for_test();
}

static void forbid_call_then_activate(int number) {
    struct sock_filter instructions[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !chdir("/"));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){sizeof instructions / sizeof *instructions, instructions}));
    activate_runtime();
}

static void forbid_open(void) { forbid_call_then_activate(SYS_openat); }
static void forbid_socket(void) { forbid_call_then_activate(SYS_socket); }

static void *take_monitor_name(void *barrier) {
    pthread_setname_np(pthread_self(), "vtshim");
    pthread_barrier_wait(barrier);
    pause();
    return nullptr;
}

static void start_thread_with_monitor_name(void) {
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    start_thread(take_monitor_name, &barrier);
    pthread_barrier_wait(&barrier);
    wait_for_test();
}

// Extends the interval after activation in which the monitor has no name.
static void name_monitor_late(void) {
    char text[TASK_TEXT_SIZE];
    activate_runtime();
    int monitor_tid = wait_for_task_file(getpid(), "comm", "vtshim\n", text);
    snprintf(text, sizeof text, "/proc/self/task/%d/comm", monitor_tid);
    int comm_fd = open(text, O_WRONLY);
    CHECK(write(comm_fd, "other", 5) == 5);
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    usleep(500000);
    CHECK(write(comm_fd, "vtshim", 6) == 6);
    getchar();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"return", activate_runtime},
        {"_exit", call_exit},
        {"abort", call_abort},
        {"crash", dereference_null},
        {"idle", activate_and_wait},
        {"main-exit", exit_from_main},
        {"inactive", wait_for_test},
        {"fork", fork_orphan},
        {"no-child", expect_no_child},
        {"reaper", expect_no_child_as_reaper},
        {"descriptors", expect_descriptors_untouched},
        {"reuse-early", reuse_stderr_early},
        {"reuse-late", reuse_stderr_late},
        {"chdir", change_directory},
        {"exec", exec_immediately},
        {"exec-after-wait", exec_after_wait},
        {"close-stderr", close_stderr},
        {"filter", install_filter},
        {"signal-stack", activate_on_signal_stack},
        {"forbid-open", forbid_open},
        {"forbid-socket", forbid_socket},
        {"late-monitor", name_monitor_late},
        {"monitor-name", start_thread_with_monitor_name},
        {},
    };
    remaining_scenarios = argv + 2;
    return run_scenario(scenarios, argv[argc > 0]);
}
