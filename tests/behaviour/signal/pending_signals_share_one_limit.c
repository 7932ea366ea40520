// Timers, a thread's signals and the process's all count against one RLIMIT_SIGPENDING, whether it
// was set before or after the first thread. Past it, a standard signal loses its sender.
//
// prints: a low limit on pending signals
#include "harness.h"

constexpr int LIMIT = 6;
constexpr uid_t FIRST_UNUSED_UID = 1'900'000'000;
static bool sets_limit_first;

static int send_to_thread(void) {
    return pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){});
}

static void fill_queues(int index) {
    timer_t timer;
    siginfo_t info;
    sigset_t set = make_signal_set(SIGUSR1);
    CHECK_EQ(send_to_thread(), 0);
    if (!sets_limit_first)
        set_soft_limit(RLIMIT_SIGPENDING, LIMIT);
    WAIT_UNTIL(read_status_field("/proc/self/status", "SigQ:") == 1); // exited tasks linger
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, nullptr, &timer), 0);
    for (int count = 2; count < LIMIT; count++)
        CHECK_EQ(sigqueue(getpid(), SIGRTMIN, (union sigval){}), 0);
    CHECK_EQ(send_to_thread(), EAGAIN);
    CHECK_ERRNO(timer_create(CLOCK_MONOTONIC, nullptr, &timer), EAGAIN);
    CHECK(!raise(SIGUSR1) && sigwaitinfo(&set, &info) == SIGUSR1);
    CHECK_EQ(info.si_pid, 0);
}

// The count is for each user, so this process becomes the only one of its user.
static void run_as_new_user(void) {
    if (setuid(FIRST_UNUSED_UID + getpid()))
        _exit(77);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    mask_signal(SIG_BLOCK, SIGUSR1);
    if (sets_limit_first)
        set_soft_limit(RLIMIT_SIGPENDING, LIMIT);
    run_in_thread(fill_queues);
}

int main(void) {
    for (int variant = 0; variant < 2; variant++) {
        sets_limit_first = variant;
        int status = reap_child(start_child(run_as_new_user));
        if (status == 77)
            SKIP("needs the right to change user");
        CHECK_EQ(status, 0);
    }
}
