// A child can start threads even if another thread held the loader's lock at the fork.
#include "harness.h"
#include <link.h>

static int release_pipe[2];

static int block_in_callback(struct dl_phdr_info *object, size_t size, void *unused) {
    announce_blocking();
    return read_byte(release_pipe[0]);
}

static void hold_loader_lock(int i) { dl_iterate_phdr(block_in_callback, NULL); }

static void run_child(void) { stop_idle_threads(start_idle_threads(MANY_THREADS)); }

int main(void) {
    CHECK_EQ(pipe(release_pipe), 0);
    thread_group group = start_threads(1, hold_loader_lock);
    wait_until_blocked(1);
    CHECK_EQ(reap_child(start_child(run_child)), 0);
    write_byte(release_pipe[1], 'x');
    join_threads(group);
}
