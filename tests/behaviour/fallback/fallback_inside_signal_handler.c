// A handler can install a seccomp filter while other threads are in handlers too, on their own
// stacks or on signal stacks, and hold or wait for a priority-inheritance mutex. Each handler then
// returns to the mask and the signal stack from before it.
//
// prints: using kernel threads: the program installs a seccomp filter
#include "support/filters.h"

constexpr int THREAD_COUNT = 6;
constexpr int SIGNAL_STACK_SIZE = 1 << 17;
static pthread_mutex_t mutex;
static sem_t filter_installed;
static int finished_count;

static void wait_in_handler(int) {
    announce_blocking();
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    CHECK_EQ(sem_wait(&filter_installed), 0);
    finished_count++;
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void install_filter(int) {
    wait_until_blocked(THREAD_COUNT);
    forbid_syscall_in_all_threads(SYS_reboot);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(sem_post(&filter_installed), 0);
}

static void run_handler(int number, bool on_signal_stack) {
    stack_t stack = {map_shared_memory(SIGNAL_STACK_SIZE), 0, SIGNAL_STACK_SIZE}, stack_after;
    sigset_t blocked;
    CHECK(!on_signal_stack || !sigaltstack(&stack, nullptr));
    CHECK_EQ(raise(number), 0);
    CHECK(!pthread_sigmask(SIG_BLOCK, nullptr, &blocked) && !sigismember(&blocked, number));
    CHECK_EQ(sigaltstack(nullptr, &stack_after), 0);
    CHECK_EQ(stack_after.ss_flags, on_signal_stack ? 0 : SS_DISABLE);
    CHECK(!on_signal_stack || stack_after.ss_sp == stack.ss_sp);
}

static void run_waiter(int index) { run_handler(SIGUSR1, index % 2); }

int main(void) {
    pthread_mutexattr_t attributes;
    CHECK(!pthread_mutexattr_init(&attributes) &&
          !pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT));
    CHECK(!pthread_mutex_init(&mutex, &attributes) && !sem_init(&filter_installed, 0, 0));
    set_signal_handler(SIGUSR1, wait_in_handler, SA_ONSTACK);
    set_signal_handler(SIGUSR2, install_filter, SA_ONSTACK);
    thread_group waiters = start_threads(THREAD_COUNT, run_waiter);
    run_handler(SIGUSR2, true);
    join_threads(waiters);
    CHECK_EQ(finished_count, THREAD_COUNT);
}
