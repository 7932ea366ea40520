// Actions that only the raw system call can install: a handler for glibc's signal 33, as libcap
// installs, runs on the thread that is signalled, and a handler with no restorer causes SIGSEGV.
#include "harness.h"

constexpr int SIGNAL_SETXID = 33;
constexpr unsigned long FLAG_RESTORER = 0x04000000;
static int target_tid, handler_tid;

static void record_tid(int number) { STORE(handler_tid, gettid()); }

static void install_raw_action(int number, unsigned long cleared_flags) {
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action;
    set_signal_handler(SIGUSR1, record_tid, 0);
    CHECK_EQ(syscall(SYS_rt_sigaction, SIGUSR1, nullptr, &action, sizeof action.mask), 0);
    action.flags &= ~cleared_flags;
    CHECK_EQ(syscall(SYS_rt_sigaction, number, &action, nullptr, sizeof action.mask), 0);
}

static void wait_for_handler(int index) {
    STORE(target_tid, gettid());
    WAIT_UNTIL(LOAD(handler_tid));
}

static void exit_if_no_handler_ran(int number) { _exit(LOAD(handler_tid) != 0); }

static void raise_without_restorer(void) {
    stop_idle_threads(start_idle_threads(1));
    set_signal_handler(SIGSEGV, exit_if_no_handler_ran, 0);
    install_raw_action(SIGUSR1, FLAG_RESTORER);
    raise(SIGUSR1);
    _exit(1);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(raise_without_restorer)), 0);
    thread_group target = start_threads(1, wait_for_handler);
    install_raw_action(SIGNAL_SETXID, 0);
    WAIT_UNTIL(LOAD(target_tid));
    CHECK_EQ(tgkill(getpid(), LOAD(target_tid), SIGNAL_SETXID), 0);
    join_threads(target);
    CHECK_EQ(LOAD(handler_tid), LOAD(target_tid));
}
