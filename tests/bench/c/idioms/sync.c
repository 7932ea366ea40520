/* sync.c: locks, and threads that wait for each other in memory. */
#include "idiom.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int QUEUE_CAPACITY = 8;
constexpr int MANY_THREADS = 32;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t pair_barrier, group_barrier;
static sem_t semaphores[2];
static struct timespec distant_deadline;
static atomic_int turn;
static int queue_length, log_fd;

static void initialize_objects() {
    CHECK(!pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE));
    CHECK(!pthread_barrier_init(&pair_barrier, nullptr, 2));
    CHECK(!pthread_barrier_init(&group_barrier, nullptr, MANY_THREADS));
    CHECK(!sem_init(&semaphores[0], 0, 1) && !sem_init(&semaphores[1], 0, 0));
    distant_deadline.tv_sec = time(nullptr) + 24 * 3600;
}

static void initialize_mutex(int protocol, int robustness, int sharing) {
    pthread_mutexattr_t attributes;
    CHECK(!pthread_mutexattr_init(&attributes));
    CHECK(!pthread_mutexattr_setprotocol(&attributes, protocol));
    CHECK(!pthread_mutexattr_setrobust(&attributes, robustness));
    CHECK(!pthread_mutexattr_setpshared(&attributes, sharing));
    CHECK(!pthread_mutex_init(&mutex, &attributes));
}

static void initialize_robust_mutex() {
    initialize_mutex(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
}

static void initialize_inheriting_mutex() {
    initialize_mutex(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
}

static void lock_mutex(int) { CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex)); }

static void lock_spinlock(int) {
    CHECK(!pthread_spin_lock(&spinlock) && !pthread_spin_unlock(&spinlock));
}

static void lock_for_reading(int) {
    CHECK(!pthread_rwlock_rdlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
}

static void read_or_write(int worker_index) {
    CHECK(!(worker_index % 8 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&rwlock));
    compute_for_ns(200);
    CHECK(!pthread_rwlock_unlock(&rwlock));
    compute_for_ns(1000);
}

static void initialize_nothing() {}

/* The first call on a control makes a system call to wake its waiters. */
static void run_once(int) {
    static pthread_once_t control;
    control = PTHREAD_ONCE_INIT;
    CHECK(!pthread_once(&control, initialize_nothing));
}

/* Even workers produce, and odd ones consume. */
static void use_queue(int worker_index, long work_ns) {
    bool is_producer = worker_index % 2 == 0;
    pthread_mutex_lock(&mutex);
    while (queue_length == (is_producer ? QUEUE_CAPACITY : 0))
        pthread_cond_wait(&changed, &mutex);
    queue_length += is_producer ? 1 : -1;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
    compute_for_ns(work_ns);
}

static void run_short_stage(int worker_index) { use_queue(worker_index, 2000); }
static void run_long_stage(int worker_index) { use_queue(worker_index, 50'000); }
static void wait_at_barrier(int) { pthread_barrier_wait(&group_barrier); }

static void compute_to_barrier(int) {
    compute_for_ns(20'000);
    pthread_barrier_wait(&pair_barrier);
}

static void pass_turn_by_condition(int worker_index) {
    pthread_mutex_lock(&mutex);
    while (turn != worker_index)
        CHECK(!pthread_cond_timedwait(&changed, &mutex, &distant_deadline));
    turn = !worker_index;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
}

static void pass_turn_by_semaphore(int worker_index) {
    CHECK(!sem_timedwait(&semaphores[worker_index], &distant_deadline));
    CHECK(!sem_post(&semaphores[!worker_index]));
}

static void pass_turn_by_futex(int worker_index) {
    while (turn != worker_index)
        syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !worker_index, nullptr);
    turn = !worker_index;
    CHECK(syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1) >= 0);
}

static void pass_turn_by_spinning(int worker_index) {
    while (turn != worker_index)
        __builtin_ia32_pause();
    turn = !worker_index;
}

static void open_log() {
    char path[] = SCRATCH_TEMPLATE;
    log_fd = create_scratch_file(path);
    unlink(path);
}

/* One thread at a time flushes the records of all that have arrived, while the others wait. */
static void commit_in_group(int) {
    static long appended_count, durable_count;
    static bool is_flushing;
    pthread_mutex_lock(&mutex);
    for (long sequence_number = ++appended_count; durable_count < sequence_number;) {
        if (is_flushing) {
            pthread_cond_wait(&changed, &mutex);
            continue;
        }
        long flushed_count = appended_count;
        is_flushing = true;
        pthread_mutex_unlock(&mutex);
        write_block(log_fd);
        CHECK(!fsync(log_fd));
        pthread_mutex_lock(&mutex);
        is_flushing = false;
        durable_count = flushed_count;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
}

const struct idiom sync_idioms[] = {
    {"mutex-alone", "an uncontended mutex", lock_mutex, 1},
    {"mutex-robust", "a robust shared mutex, 4 threads", lock_mutex, 4, initialize_robust_mutex},
    {"mutex-inherit", "priority inheritance, 4 threads", lock_mutex, 4,
     initialize_inheriting_mutex},
    {"spinlock", "a spinlock, 4 threads", lock_spinlock, 4, initialize_objects},
    {"rwlock-alone", "an uncontended read lock", lock_for_reading, 1},
    {"rwlock", "28 readers and 4 writers", read_or_write, MANY_THREADS},
    {"once", "the first pthread_once on a control", run_once, 1},
    {"pipeline-2us", "two threads with 2 us stages", run_short_stage, 2},
    {"pipeline-50us", "two threads with 50 us stages", run_long_stage, 2},
    {"broadcast", "32 threads with 2 us stages", run_short_stage, MANY_THREADS},
    {"barrier", "a barrier, 32 threads", wait_at_barrier, MANY_THREADS, initialize_objects},
    {"barrier-20us", "two threads that meet every 20 us", compute_to_barrier, 2,
     initialize_objects},
    {"cond-timed", "hand-off by pthread_cond_timedwait", pass_turn_by_condition, 2,
     initialize_objects},
    {"sem-timed", "hand-off by sem_timedwait", pass_turn_by_semaphore, 2, initialize_objects},
    {"futex", "hand-off by a raw futex", pass_turn_by_futex, 2},
    {"spin-wait", "hand-off by spinning", pass_turn_by_spinning, 2},
    {"group-commit", "fsync with group commit, 32 threads", commit_in_group, MANY_THREADS,
     open_log},
    {},
};
