// Every wait with a deadline, on either clock, reports a timeout only once the deadline has passed.
#include "harness.h"

enum {
    MUTEX,
    PI_MUTEX,
    RWLOCK,
    COND,
    SEM,
    JOIN,
    SLEEP,
    VARIANT_COUNT,
    THREAD_COUNT = 2 * VARIANT_COUNT
};
static pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER, pi_mutex;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static thread_group joinable;
static sem_t empty_semaphore;

static int wait_until(int i, clockid_t clock, const struct timespec *deadline) {
    pthread_mutex_t cond_mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
    switch (i % VARIANT_COUNT) {
    case MUTEX:
        return pthread_mutex_clocklock(&plain_mutex, clock, deadline);
    case PI_MUTEX:
        return pthread_mutex_clocklock(&pi_mutex, clock, deadline);
    case RWLOCK:
        return pthread_rwlock_clockrdlock(&rwlock, clock, deadline);
    case SEM:
        return sem_clockwait(&empty_semaphore, clock, deadline) ? errno : 0;
    case JOIN:
        return pthread_clockjoin_np(joinable.threads[i / VARIANT_COUNT].id, NULL, clock, deadline);
    case SLEEP:
        return clock_nanosleep(clock, TIMER_ABSTIME, deadline, NULL) ?: ETIMEDOUT;
    default:
        pthread_mutex_lock(&cond_mutex);
        return pthread_cond_clockwait(&never_signalled, &cond_mutex, clock, deadline);
    }
}

static void check_deadlines(int i) {
    clockid_t clock = i < VARIANT_COUNT ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    for (long timeout_us = 0; timeout_us < 20000; timeout_us = 3 * timeout_us + 100) {
        struct timespec deadline = get_deadline(clock, timeout_us);
        CHECK(wait_until(i, clock, &deadline) == ETIMEDOUT, "variant %d", i);
        struct timespec now = get_deadline(clock, 0);
        CHECK((now.tv_sec - deadline.tv_sec) * 1000000000 + now.tv_nsec >= deadline.tv_nsec,
              "variant %d", i);
    }
}

int main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK(!pthread_mutex_init(&pi_mutex, &attributes) && !sem_init(&empty_semaphore, 0, 0));
    CHECK(!pthread_mutex_lock(&plain_mutex) && !pthread_mutex_lock(&pi_mutex) &&
          !pthread_rwlock_wrlock(&rwlock));
    joinable = start_idle_threads(2);
    join_threads(start_threads(THREAD_COUNT, check_deadlines));
    stop_idle_threads(joinable);
}
