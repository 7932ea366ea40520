// Process-shared locks of every kind exclude and wake the threads of three processes: a parent,
// a forked child, and a program started with an empty environment, and so with nothing preloaded.
#include "harness.h"

enum {
    PLAIN,
    RECURSIVE,
    ERRORCHECK,
    ROBUST,
    INHERIT,
    MUTEX_COUNT,
    RWLOCK = MUTEX_COUNT,
    SEM,
    KIND_COUNT
};
enum {
    PROCESS_COUNT = 3,
    THREADS_PER_PROCESS = 3,
    TOTAL_THREADS = PROCESS_COUNT * THREADS_PER_PROCESS,
    ROUND_COUNT = 10,
    MEMORY_FD = 100
};
static struct {
    pthread_mutex_t mutex[MUTEX_COUNT];
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
    pthread_cond_t ticket_changed;
    sem_t sem;
    int total, ticket_count, current_ticket;
} *shared;

static int acquire_lock(int kind) {
    if (kind == SEM)
        return sem_wait(&shared->sem);
    if (kind == RWLOCK)
        return pthread_rwlock_wrlock(&shared->rwlock);
    return pthread_mutex_lock(&shared->mutex[kind]);
}

static int release_lock(int kind) {
    if (kind == SEM)
        return sem_post(&shared->sem);
    if (kind == RWLOCK)
        return pthread_rwlock_unlock(&shared->rwlock);
    return pthread_mutex_unlock(&shared->mutex[kind]);
}

// The last to arrive goes first, so that the others must wait.
static void wait_for_ticket(void) {
    CHECK_EQ(acquire_lock(ERRORCHECK), 0);
    for (int ticket = TOTAL_THREADS - ++shared->ticket_count; shared->current_ticket != ticket;)
        CHECK_EQ(pthread_cond_wait(&shared->ticket_changed, &shared->mutex[ERRORCHECK]), 0);
    shared->current_ticket++;
    CHECK(!pthread_cond_broadcast(&shared->ticket_changed) && !release_lock(ERRORCHECK));
}

static void use_all_locks(int i) {
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        pthread_barrier_wait(&shared->barrier);
        for (int round = 0; round < ROUND_COUNT; round++) {
            CHECK(!acquire_lock(kind), "kind %d", kind);
            int before = shared->total;
            usleep(50);
            CHECK(shared->total++ == before && !release_lock(kind), "kind %d", kind);
        }
    }
    wait_for_ticket();
}

static void run_threads(void) { join_threads(start_threads(THREADS_PER_PROCESS, use_all_locks)); }

static void make_mutex(int kind) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    if (kind == RECURSIVE)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (kind == ERRORCHECK)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    if (kind == ROBUST)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (kind == INHERIT)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    CHECK_EQ(pthread_mutex_init(&shared->mutex[kind], &attributes), 0);
}

static void make_locks(void) {
    pthread_rwlockattr_t rwlock_attributes;
    pthread_barrierattr_t barrier_attributes;
    pthread_condattr_t cond_attributes;
    for (int kind = 0; kind < MUTEX_COUNT; kind++)
        make_mutex(kind);
    CHECK(!pthread_rwlockattr_init(&rwlock_attributes) &&
          !pthread_rwlockattr_setpshared(&rwlock_attributes, PTHREAD_PROCESS_SHARED));
    CHECK(!pthread_barrierattr_init(&barrier_attributes) &&
          !pthread_barrierattr_setpshared(&barrier_attributes, PTHREAD_PROCESS_SHARED));
    CHECK(!pthread_condattr_init(&cond_attributes) &&
          !pthread_condattr_setpshared(&cond_attributes, PTHREAD_PROCESS_SHARED));
    CHECK(!pthread_rwlock_init(&shared->rwlock, &rwlock_attributes) &&
          !pthread_barrier_init(&shared->barrier, &barrier_attributes, TOTAL_THREADS));
    CHECK(!pthread_cond_init(&shared->ticket_changed, &cond_attributes) &&
          !sem_init(&shared->sem, 1, 1));
}

static void run_without_preloads(void) {
    CHECK_EQ(execle("/proc/self/exe", "peer", "peer", NULL, (char *[]){NULL}), 0);
}

int main(int argc, char **argv) {
    if (argc == 1)
        CHECK(dup2(memfd_create("locks", 0), MEMORY_FD) >= 0 &&
              !ftruncate(MEMORY_FD, sizeof *shared));
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY_FD, 0);
    CHECK(shared != MAP_FAILED);
    if (argc > 1) {
        run_threads();
        return 0;
    }
    make_locks();
    pid_t forked_child = start_child(run_threads), native_child = start_child(run_without_preloads);
    run_threads();
    CHECK(!reap_child(forked_child) && !reap_child(native_child));
    CHECK_EQ(shared->total, KIND_COUNT * TOTAL_THREADS * ROUND_COUNT);
}
