// Mutexes that record their owner keep working in a thread that locks them continuously, while
// another thread causes a fallback by allocating a protection key.
//
// may print: using kernel threads
#include "harness.h"

enum { PROCESS_COUNT = 40 };
static pthread_mutex_t mutex;
static int round_count, stop;

static void lock_and_unlock(int i) {
    for (; !LOAD(stop); ADD(round_count, 1)) {
        CHECK_EQ(pthread_mutex_lock(&mutex), 0);
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    }
}

static void allocate_key_during_locking(void) {
    thread_group locker = start_threads(1, lock_and_unlock);
    WAIT_UNTIL(LOAD(round_count));
    pkey_alloc(0, 0); // whether it gets one does not matter
    int before = LOAD(round_count);
    WAIT_UNTIL(LOAD(round_count) - before > 2);
    STORE(stop, 1);
    join_threads(locker);
}

int main(void) {
    for (int i = 0; i < PROCESS_COUNT; i++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        if (i % 4)
            pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
        else
            pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
        CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
        CHECK_EQ(reap_child(start_child(allocate_key_during_locking)), 0);
    }
}
