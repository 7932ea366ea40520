// A handler can siglongjmp out of any blocked call, repeatedly. The mask is restored, and the
// abandoned wait leaves no waiter that consumes a later wake-up.
#include "support/blocking_calls.h"
#include <setjmp.h>

enum { CALL_COUNT = ARRAY_SIZE(blocking_calls), ROUND_COUNT = 3 };
static __thread sigjmp_buf recovery_point;

static void jump_out_of_handler(int sig) { siglongjmp(recovery_point, 1); }

static void block_and_recover(int i) {
    for (volatile int round = 0; round < ROUND_COUNT; round++) {
        if (!sigsetjmp(recovery_point, 1)) {
            announce_blocking();
            blocking_calls[i].block();
            CHECK(0, "%s returned", blocking_calls[i].name);
        }
        CHECK(!is_masked(SIGUSR1));
    }
    announce_blocking();
    read_byte(blocking_objects.empty_pipe[0]);
}

int main(void) {
    prepare_blocking_calls();
    set_signal_handler(SIGUSR1, jump_out_of_handler, 0);
    thread_group group = start_threads(CALL_COUNT, block_and_recover);
    for (int round = 0; round < ROUND_COUNT; round++) {
        wait_until_blocked(CALL_COUNT);
        for (int i = 0; i < CALL_COUNT; i++)
            CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
    }
    wait_until_blocked(CALL_COUNT);
    for (int i = 0; i < CALL_COUNT + 1; i++)
        write_byte(blocking_objects.empty_pipe[1], 'x'); // the idle child takes one
    join_threads(group);
}
