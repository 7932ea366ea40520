// Threads blocked in any of the calls for I/O, readiness, time, futexes or signals hold no kernel
// threads, and a signal interrupts each of them.
#include "support/blocking_calls.h"

enum { THREAD_COUNT = MAX_KERNEL_THREADS + 8 };
static const struct blocking_call *call;

static void make_blocking_call(int i) {
    announce_blocking();
    CHECK(call->block() == -1 && errno == EINTR, "in %s", call->name);
}

int main(void) {
    prepare_blocking_calls();
    set_signal_handler(SIGUSR1, handle_signal_noop, 0);
    for (call = blocking_calls; call < blocking_calls + ARRAY_SIZE(blocking_calls); call++) {
        if (!(call->traits & PARKS))
            continue;
        thread_group group = start_threads(THREAD_COUNT, make_blocking_call);
        wait_until_blocked(THREAD_COUNT);
        CHECK(!is_parking_expected() || count_kernel_threads() < MAX_KERNEL_THREADS,
              "%s does not park", call->name);
        for (int i = 0; i < THREAD_COUNT; i++)
            CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
        join_threads(group);
    }
}
