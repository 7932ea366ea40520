// Threads that spin on a flag, calling nothing, all get to run, and so does the later thread that
// sets it.
#include "harness.h"

static int spinner_count, flag;

static void spin_until_flag(int i) {
    ADD(spinner_count, 1);
    while (!LOAD(flag)) {
    }
}

static void set_flag(int i) {
    sleep_ms(10);
    STORE(flag, 1);
}

int main(void) {
    int thread_count = get_oversubscribed_count();
    thread_group group = start_threads(thread_count, spin_until_flag);
    WAIT_UNTIL(LOAD(spinner_count) == thread_count, "%d of %d spinners ever ran",
               LOAD(spinner_count), thread_count);
    run_in_thread(set_flag);
    join_threads(group);
}
