// A handler that interrupts a call which has outlasted a fallback runs on its thread's stack.
//
// prints: using kernel threads: the program installs a seccomp filter
#include "harness.h"
#include "support/filters.h"

static pthread_t blocked_thread;
static char *volatile handler_frame;
static volatile bool has_returned;

static void record_frame(int) { handler_frame = __builtin_frame_address(0); }

static void block_in_poll(int) {
    blocked_thread = pthread_self();
    announce_blocking();
    CHECK_EQ(syscall(SYS_poll, nullptr, 0, 20'000), -1);
    CHECK_EQ(errno, EINTR);
    has_returned = true;
    size_t depth = (char *)__builtin_frame_address(0) - handler_frame;
    CHECK(depth < 32 << 10, "depth %zu", depth);
}

int main() {
    set_signal_handler(SIGUSR1, record_frame, 0);
    thread_group group = start_threads(1, block_in_poll);
    wait_until_blocked(1);
    forbid_syscall_in_all_threads(SYS_acct);
    while (!has_returned) {
        pthread_kill(blocked_thread, SIGUSR1);
        sleep_ms(20);
    }
    join_threads(group);
}
