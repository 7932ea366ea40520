// Recursive, error-checking and priority-inheritance mutexes belong to the thread that locked them,
// even when it blocks while holding them.
#include "harness.h"

enum { THREAD_COUNT = 24, ROUND_COUNT = 4 };
static pthread_mutex_t mutex;
static int type, holder_count, lock_count;

static void lock_and_block(int i) {
    for (int round = 0; round < ROUND_COUNT; round++) {
        CHECK_EQ(pthread_mutex_unlock(&mutex), EPERM);
        CHECK_EQ(pthread_mutex_lock(&mutex), 0);
        CHECK_EQ(ADD(holder_count, 1), 1);
        usleep(200);
        if (type == PTHREAD_MUTEX_RECURSIVE) {
            CHECK_EQ(pthread_mutex_lock(&mutex), 0);
            CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
        } else {
            CHECK_EQ(pthread_mutex_lock(&mutex), EDEADLK);
        }
        usleep(200);
        lock_count++;
        ADD(holder_count, -1);
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    }
}

int main(void) {
    for (int kind = 0; kind < 4; kind++) {
        pthread_mutexattr_t attributes;
        type = kind & 1 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK;
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_settype(&attributes, type);
        pthread_mutexattr_setprotocol(&attributes,
                                      kind & 2 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        CHECK_EQ(pthread_mutex_init(&mutex, &attributes), 0);
        join_threads(start_threads(THREAD_COUNT, lock_and_block));
        CHECK_EQ(pthread_mutex_destroy(&mutex), 0);
    }
    CHECK_EQ(lock_count, 4 * THREAD_COUNT * ROUND_COUNT);
}
