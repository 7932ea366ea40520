// exit in any thread ends the process with its status, whatever the other threads are doing, after
// handlers that may still block and start threads.
#include "support/blocking_calls.h"

static int *handler_count;

static void make_blocking_call(int i) {
    announce_blocking();
    blocking_calls[i].block();
}

static void spin_forever(int i) {
    for (;;)
        LOAD(*handler_count);
}

static void count_handler(int i) { ADD(*handler_count, 1); }
static void run_exit_handler(void) { run_in_thread(count_handler); }
static void call_exit(int i) { exit(7); }

static void run_child(void) {
    prepare_blocking_calls();
    atexit(run_exit_handler);
    wait_until_blocked(start_threads(ARRAY_SIZE(blocking_calls), make_blocking_call).count);
    start_threads(get_oversubscribed_count(), spin_forever);
    run_in_thread(call_exit);
}

int main(void) {
    handler_count = map_shared_memory(sizeof *handler_count);
    CHECK_EQ(reap_child(start_child(run_child)), 7);
    CHECK_EQ(*handler_count, 1);
}
