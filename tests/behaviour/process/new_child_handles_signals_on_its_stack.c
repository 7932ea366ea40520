// A signal that is pending when a child of fork or vfork starts is handled on the caller's stack.
#include "harness.h"

constexpr int CHILD_COUNT = 40;
static thread_local uintptr_t stack_start, stack_end;
static int stop_requested;

static void check_handler_stack(int) {
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (frame < stack_start || frame >= stack_end)
        _exit(2);
}

// The kernel also gives the child a signal that its process group receives during the fork.
static void signal_process_group(int) {
    while (!LOAD(stop_requested)) {
        CHECK_EQ(kill(0, SIGURG), 0);
        usleep(50);
    }
}

static pid_t start_exiting_child(bool shares_memory) {
    // NOLINTNEXTLINE(*.Vfork,*.vfork,bugprone-unsafe-functions)
    pid_t pid = shares_memory ? vfork() : fork();
    if (!pid)
        _exit(0);
    return pid;
}

static void start_children(int) {
    pthread_attr_t attributes;
    size_t stack_size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstack(&attributes, (void **)&stack_start, &stack_size), 0);
    stack_end = stack_start + stack_size;
    mask_signal(SIG_UNBLOCK, SIGURG);
    for (int i = 0; i < CHILD_COUNT; i++) {
        pid_t pid = start_exiting_child(i % 2);
        CHECK(pid > 0 && !kill(pid, SIGURG));
        CHECK_EQ(reap_child(pid), 0);
    }
}

static void run_in_own_process_group(void) {
    CHECK_EQ(setpgid(0, 0), 0);
    mask_signal(SIG_BLOCK, SIGURG);
    set_signal_handler(SIGURG, check_handler_stack, SA_RESTART);
    thread_group sender = start_threads(1, signal_process_group);
    run_in_thread(start_children);
    STORE(stop_requested, 1);
    join_threads(sender);
}

int main(void) { CHECK_EQ(reap_child(start_child(run_in_own_process_group)), 0); }
