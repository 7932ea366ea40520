// While other threads start, sleep, allocate and end, fork gives a child that can do the same.
#include "harness.h"

enum { FORK_COUNT = 40 };
static int stop;

static void allocate_and_sleep(int i) {
    void *volatile block = malloc(1000);
    usleep(50);
    free(block);
}

static void run_short_threads(void) { join_threads(start_threads(4, allocate_and_sleep)); }

static void create_threads_repeatedly(int i) {
    while (!LOAD(stop))
        run_short_threads();
}

static void fork_repeatedly(int i) {
    for (int round = 0; round < FORK_COUNT; round++)
        CHECK_EQ(reap_child(start_child(run_short_threads)), 0);
}

int main(void) {
    thread_group group = start_threads(3, create_threads_repeatedly);
    join_threads(start_threads(2, fork_repeatedly));
    STORE(stop, 1);
    join_threads(group);
}
