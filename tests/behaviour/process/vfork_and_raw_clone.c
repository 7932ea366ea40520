// From any thread, vfork, a raw fork, and clone with or without shared memory make a child with an
// id of its own and the thread's signal mask. A child's calls do not affect the parent's threads.
#include "harness.h"

enum {
    VFORK,
    VFORK_EXEC,
    RAW_FORK,
    CLONE_COPY,
    CLONE_SHARE,
    VARIANT_COUNT,
    THREAD_COUNT = 3 * VARIANT_COUNT,
    STACK_SIZE = 64 << 10
};
static pid_t parent;

static int run_child(void *exit_code) {
    nanosleep(&(struct timespec){0, 1000000}, NULL);
    CHECK(getpid() != parent && gettid() == getpid() && getppid() == parent);
    CHECK(is_masked(SIGUSR1) && !is_masked(SIGUSR2));
    mask_signal(SIG_BLOCK, SIGUSR2);
    return (long)exit_code;
}

// The children that share memory do more than POSIX allows after vfork, as real programs do.
// NOLINTBEGIN(*.Vfork,*.vfork,bugprone-unsafe-functions)
static pid_t make_child(int variant, void *exit_code) {
    char stack[STACK_SIZE] __attribute__((aligned(16)));
    if (variant == CLONE_COPY)
        return clone(run_child, stack + STACK_SIZE, SIGCHLD, exit_code);
    if (variant == CLONE_SHARE)
        return clone(run_child, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, exit_code);
    snprintf(stack, STACK_SIZE, "exit %ld", (long)exit_code);
    pid_t pid = variant == RAW_FORK ? syscall(SYS_fork) : vfork();
    if (pid)
        return pid;
    if (variant == VFORK_EXEC)
        execl("/bin/sh", "sh", "-c", stack, NULL);
    _exit(run_child(exit_code));
}
// NOLINTEND(*.Vfork,*.vfork,bugprone-unsafe-functions)

static void spawn_and_reap(int i) {
    pid_t tid = gettid();
    mask_signal(SIG_BLOCK, SIGUSR1);
    CHECK_EQ(reap_child(make_child(i % VARIANT_COUNT, (void *)(10L + i))), 10 + i);
    sleep_ms(1);
    CHECK(gettid() == tid && !is_masked(SIGUSR2));
}

int main(void) {
    parent = getpid();
    thread_group group = start_idle_threads(MANY_THREADS);
    join_threads(start_threads(THREAD_COUNT, spawn_and_reap));
    stop_idle_threads(group);
}
