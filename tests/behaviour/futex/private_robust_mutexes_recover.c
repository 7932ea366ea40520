// When a thread ends or is cancelled holding robust mutexes, with or without priority inheritance,
// each one's next owner gets EOWNERDEAD, and one that is not made consistent becomes unrecoverable.
#include "harness.h"

static pthread_mutex_t contended_mutex, uncontended_mutex;
static int owner_dead_count;

static void lock_and_pause(int i) {
    CHECK(!pthread_mutex_lock(&contended_mutex) && !pthread_mutex_lock(&uncontended_mutex));
    announce_blocking();
    pause();
}

static void lock_and_recover(int i) {
    announce_blocking();
    int result = pthread_mutex_lock(&contended_mutex);
    if (result == EOWNERDEAD) {
        owner_dead_count++;
        result = pthread_mutex_consistent(&contended_mutex);
    }
    CHECK(!result && !pthread_mutex_unlock(&contended_mutex));
}

static void check_protocol(int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    CHECK(!pthread_mutex_init(&contended_mutex, &attributes) &&
          !pthread_mutex_init(&uncontended_mutex, &attributes));
    owner_dead_count = 0;
    thread_group owners = start_threads(1, lock_and_pause);
    wait_until_blocked(1);
    thread_group waiters = start_threads(8, lock_and_recover);
    wait_until_blocked(8);
    cancel_threads(owners);
    join_threads(waiters);
    CHECK_EQ(owner_dead_count, 1);
    CHECK_EQ(pthread_mutex_lock(&uncontended_mutex), EOWNERDEAD);
    CHECK_EQ(pthread_mutex_unlock(&uncontended_mutex), 0);
    CHECK_EQ(pthread_mutex_lock(&uncontended_mutex), ENOTRECOVERABLE);
}

int main(void) {
    check_protocol(PTHREAD_PRIO_NONE);
    check_protocol(PTHREAD_PRIO_INHERIT);
}
