// A thread that has created a process needs no kernel thread once that child is gone, whichever
// thread has reaped it.
#include "harness.h"
#include <spawn.h>

constexpr int SPAWNER_COUNT = 2 * MAX_KERNEL_THREADS;
static pid_t children[SPAWNER_COUNT];

static void do_nothing(void) {}

static void spawn_and_block(int index) {
    if (index % 4 < 2)
        CHECK_EQ(posix_spawn(&children[index], "/bin/true", nullptr, nullptr,
                             (char *[]){"true", nullptr}, (char *[]){nullptr}),
                 0);
    else
        children[index] = start_child(do_nothing);
    if (index % 2)
        CHECK_EQ(reap_child(children[index]), 0);
    read_idle_pipe(index);
}

int main(void) {
    CHECK_EQ(pipe(idle_pipe), 0);
    thread_group spawners = start_threads(SPAWNER_COUNT, spawn_and_block);
    wait_until_blocked(SPAWNER_COUNT);
    for (int i = 0; i < SPAWNER_COUNT; i += 2)
        CHECK_EQ(reap_child(children[i]), 0);
    WAIT_UNTIL(!is_parking_expected() || count_kernel_threads() < MAX_KERNEL_THREADS);
    stop_idle_threads(spawners);
}
