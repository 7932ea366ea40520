// Mutex, condition variable, rwlock, semaphore, barrier, once and syscall(SYS_futex) each hold 200
// threads until released, and then release all of them.
#include "harness.h"
#include <limits.h>
#include <linux/futex.h>

enum lock_kind { MUTEX, COND, RWLOCK, SEM, BARRIER, ONCE, FUTEX };
enum { KIND_COUNT = FUTEX + 1 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, cond_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static sem_t sem, once_release;
static int kind, flag, word, passed_count, serial_count, once_count;

static void initialize_slowly(void) {
    ADD(once_count, 1);
    sem_wait(&once_release);
}

static void wait_on_lock(int i) {
    announce_blocking();
    switch ((enum lock_kind)kind) {
    case MUTEX:
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        break;
    case COND:
        pthread_mutex_lock(&cond_mutex);
        while (!flag)
            pthread_cond_wait(&cond, &cond_mutex);
        pthread_mutex_unlock(&cond_mutex);
        break;
    case RWLOCK:
        CHECK_EQ(i % 4 ? pthread_rwlock_rdlock(&rwlock) : pthread_rwlock_wrlock(&rwlock), 0);
        pthread_rwlock_unlock(&rwlock);
        break;
    case SEM:
        CHECK_EQ(sem_wait(&sem), 0);
        break;
    case BARRIER:
        ADD(serial_count, pthread_barrier_wait(&barrier) != 0);
        break;
    case ONCE:
        pthread_once(&once, initialize_slowly);
        break;
    case FUTEX:
        while (!LOAD(word))
            syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
        break;
    }
    ADD(passed_count, 1);
}

static void release_waiters(void) {
    switch ((enum lock_kind)kind) {
    case MUTEX:
        pthread_mutex_unlock(&mutex);
        break;
    case COND:
        pthread_mutex_lock(&cond_mutex);
        flag = 1;
        pthread_cond_broadcast(&cond);
        pthread_mutex_unlock(&cond_mutex);
        break;
    case RWLOCK:
        pthread_rwlock_unlock(&rwlock);
        break;
    case SEM:
        for (int i = 0; i < MANY_THREADS; i++)
            sem_post(&sem);
        break;
    case BARRIER:
        ADD(serial_count, pthread_barrier_wait(&barrier) != 0);
        break;
    case ONCE:
        sem_post(&once_release);
        break;
    case FUTEX:
        STORE(word, 1);
        syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
        break;
    }
}

int main(void) {
    sem_init(&sem, 0, 0);
    sem_init(&once_release, 0, 0);
    pthread_barrier_init(&barrier, NULL, MANY_THREADS + 1);
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    for (kind = 0; kind < KIND_COUNT; kind++) {
        thread_group group = start_threads(MANY_THREADS, wait_on_lock);
        wait_until_parked(MANY_THREADS);
        CHECK_EQ(LOAD(passed_count), kind * MANY_THREADS);
        release_waiters();
        join_threads(group);
    }
    CHECK_EQ(serial_count, 1);
    CHECK_EQ(once_count, 1);
}
