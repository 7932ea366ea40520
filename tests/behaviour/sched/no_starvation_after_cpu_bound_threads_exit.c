// Pairs of threads wake each other while CPU-bound threads start and exit. All the pairs still make
// progress afterwards.
#include "harness.h"

enum { THREAD_COUNT = 32, SPIN_MS = 200 };
static sem_t permits[THREAD_COUNT];
static long wake_counts[THREAD_COUNT];

static void wake_peer_repeatedly(int i) {
    for (;;) {
        CHECK_EQ(sem_wait(&permits[i]), 0);
        ADD(wake_counts[i], 1);
        CHECK_EQ(sem_post(&permits[i ^ 1]), 0);
    }
}

static void spin_until_deadline(int i) {
    for (long deadline = get_time_ms() + SPIN_MS; get_time_ms() < deadline;) {
    }
}

int main(void) {
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(sem_init(&permits[i], 0, i % 2), 0);
    start_threads(THREAD_COUNT, wake_peer_repeatedly);
    join_threads(start_threads(2, spin_until_deadline));
    sleep_ms(300); // lets the scheduler close the extra slots that it opened
    for (int i = 0; i < THREAD_COUNT; i++) {
        long before = LOAD(wake_counts[i]);
        WAIT_UNTIL(LOAD(wake_counts[i]) > before, "thread %d starves", i);
    }
}
