// Pairs of threads that do nothing but wake each other do not starve new threads, timers and I/O.
#include "harness.h"
#include "support/message_exchange.h"

enum { THREAD_COUNT = 16 };
static sem_t permits[THREAD_COUNT];
static int started_count, stop;

static void wake_peer_repeatedly(int i) {
    ADD(started_count, 1);
    for (int is_last = 0; !is_last;) {
        CHECK_EQ(sem_wait(&permits[i]), 0);
        is_last = LOAD(stop);
        CHECK_EQ(sem_post(&permits[i ^ 1]), 0);
    }
}

int main(void) {
    for (int i = 0; i < THREAD_COUNT; i++)
        sem_init(&permits[i], 0, i % 2);
    thread_group group = start_threads(THREAD_COUNT, wake_peer_repeatedly);
    WAIT_UNTIL(LOAD(started_count) == THREAD_COUNT);
    exchange_messages();
    STORE(stop, 1);
    join_threads(group);
}
