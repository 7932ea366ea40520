// Threads lock part of their stacks and exit. Threads that reuse those stacks find no stale state.
#include "harness.h"

enum { THREAD_COUNT = 60 };
static sem_t handled;

static void lock_stack_buffer(int i) {
    char buffer[64] = "";
    if (mlock(buffer, sizeof buffer))
        SKIP("cannot lock memory");
}

static void post_handled(int sig) { sem_post(&handled); }

static void wait_for_signals(int i) {
    for (;;)
        pause();
}

int main(void) {
    thread_group lockers[THREAD_COUNT];
    CHECK_EQ(sem_init(&handled, 0, 0), 0);
    set_signal_handler(SIGUSR1, post_handled, 0);
    for (int i = 0; i < THREAD_COUNT; i++) {
        lockers[i] = start_threads(1, lock_stack_buffer);
        // This thread's adjacent stack keeps the slab from being unmapped.
        start_threads(1, wait_for_signals);
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        join_threads(lockers[i]);
    sleep_ms(1300); // free stacks have been released to the kernel by now

    // A stale control block would indicate that its thread has exited, and the signal would be
    // dropped.
    thread_group later_threads = start_threads(THREAD_COUNT, wait_for_signals);
    for (int i = 0; i < THREAD_COUNT; i++) {
        CHECK_EQ(pthread_kill(later_threads.threads[i].id, SIGUSR1), 0);
        WAIT_UNTIL(!sem_trywait(&handled), "thread %d missed its signal", i);
    }
}
