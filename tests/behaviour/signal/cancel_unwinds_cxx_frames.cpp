// Cancellation and pthread_exit unwind C++ frames: a catch sees the forced unwind, and
// destructors run and may block.
#include "harness.h"
#include <cxxabi.h>

static int pipe_fds[2], caught_count, destroyed_count;
static sem_t never_posted;

struct Guard {
    ~Guard() {
        sleep_ms(1);
        ADD(destroyed_count, 1);
    }
};

static void block_with_guard(int i) {
    Guard guard;
    try {
        announce_blocking();
        if (i % 4 == 0)
            read_byte(pipe_fds[0]);
        if (i % 4 == 1)
            sem_wait(&never_posted);
        if (i % 4 == 2)
            poll(nullptr, 0, -1);
        pthread_exit(PTHREAD_CANCELED);
    } catch (abi::__forced_unwind &) {
        ADD(caught_count, 1);
        throw;
    }
}

int main() {
    CHECK(!pipe(pipe_fds) && !sem_init(&never_posted, 0, 0));
    thread_group group = start_threads(MANY_THREADS, block_with_guard);
    wait_until_parked(MANY_THREADS);
    cancel_threads(group);
    CHECK_EQ(caught_count, MANY_THREADS);
    CHECK_EQ(destroyed_count, MANY_THREADS);
}
