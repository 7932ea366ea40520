// The priority-inheritance futex operations keep the word as futex(2) specifies, hand a lock to its
// waiter, and report a missing owner, a cycle of waiters and a plain wake. A lock whose owner exits
// goes to its first waiter, with or without a robust list.
#include "harness.h"
#include <linux/futex.h>

constexpr int SHARED_ROUND_COUNT = 20;
static uint32_t first_lock, second_lock, *shared_lock;
static int waiter_id, started_count, acquired_count;
static bool is_robust;
static sem_t release;

static long call_futex(uint32_t *lock, int operation) {
    return syscall(SYS_futex, lock, operation | FUTEX_PRIVATE_FLAG, 0, NULL, lock);
}

static void hold_second_and_wait_for_first(int index) {
    STORE(waiter_id, gettid());
    CHECK_EQ(call_futex(&second_lock, FUTEX_LOCK_PI), 0);
    announce_blocking();
    CHECK_EQ(call_futex(&first_lock, FUTEX_LOCK_PI), 0);
    CHECK_EQ(sem_wait(&release), 0);
    CHECK(!call_futex(&first_lock, FUTEX_UNLOCK_PI) && !call_futex(&second_lock, FUTEX_UNLOCK_PI));
}

static void check_protocol(int index) {
    CHECK_EQ(call_futex(&first_lock, FUTEX_LOCK_PI), 0);
    CHECK_EQ(first_lock, gettid());
    CHECK_ERRNO(call_futex(&first_lock, FUTEX_TRYLOCK_PI), EDEADLK);

    thread_group waiter = start_threads(1, hold_second_and_wait_for_first);
    WAIT_UNTIL(LOAD(first_lock) & FUTEX_WAITERS);
    WAIT_UNTIL(call_futex(&first_lock, FUTEX_WAKE) == -1 && errno == EINVAL);
    wait_until_blocked(1);
    CHECK_ERRNO(call_futex(&second_lock, FUTEX_TRYLOCK_PI), EAGAIN);
    CHECK_ERRNO(call_futex(&second_lock, FUTEX_UNLOCK_PI), EPERM);
    CHECK_ERRNO(call_futex(&second_lock, FUTEX_LOCK_PI), EDEADLK);

    CHECK_EQ(call_futex(&first_lock, FUTEX_UNLOCK_PI), 0);
    CHECK_EQ(LOAD(first_lock), waiter_id | FUTEX_WAITERS);
    CHECK_EQ(sem_post(&release), 0);
    join_threads(waiter);
    CHECK(!first_lock && !second_lock);

    first_lock = waiter_id;
    WAIT_UNTIL(call_futex(&first_lock, FUTEX_TRYLOCK_PI) == -1 && errno == ESRCH);
}

// Each thread exits with the lock, so the next one gets it from a dead owner.
static void lock_and_exit(int index) {
    static struct robust_list entry;
    static struct robust_list_head head = {{(void *)((char *)&entry + 1)}}; // bit 0: inherits
    int position = LOAD(started_count);
    entry.next = &head.list;
    head.futex_offset = (char *)&first_lock - (char *)&entry;
    if (is_robust)
        CHECK_EQ(syscall(SYS_set_robust_list, &head, sizeof head), 0);
    announce_blocking();
    CHECK_EQ(call_futex(&first_lock, FUTEX_LOCK_PI), 0);
    CHECK_EQ(LOAD(first_lock), gettid() | (position ? FUTEX_WAITERS | FUTEX_OWNER_DIED : 0));
    __atomic_fetch_or(&first_lock, FUTEX_WAITERS, __ATOMIC_SEQ_CST); // as pthread_cond_wait does
    CHECK_EQ(ADD(acquired_count, 1), position + 1);
    if (!position)
        CHECK_EQ(sem_wait(&release), 0);
}

static void check_owner_exit(void) {
    thread_group threads[4];
    first_lock = acquired_count = 0;
    for (int i = 0; i < ARRAY_SIZE(threads); i++) {
        STORE(started_count, i);
        threads[i] = start_threads(1, lock_and_exit);
        wait_until_blocked(1);
    }
    CHECK_EQ(sem_post(&release), 0);
    for (int i = 0; i < ARRAY_SIZE(threads); i++)
        join_threads(threads[i]);
}

// The usual fast paths, which store the id from gettid without a system call.
static void count_under_shared_lock(int index) {
    for (int round = 0; round < SHARED_ROUND_COUNT; round++) {
        if (!__sync_bool_compare_and_swap(shared_lock, 0, gettid()))
            CHECK_EQ(syscall(SYS_futex, shared_lock, FUTEX_LOCK_PI, 0, NULL), 0);
        int count = LOAD(acquired_count);
        if (!count)
            WAIT_UNTIL(LOAD(*shared_lock) & FUTEX_WAITERS);
        STORE(acquired_count, count + 1);
        if (!__sync_bool_compare_and_swap(shared_lock, gettid(), 0))
            CHECK_EQ(syscall(SYS_futex, shared_lock, FUTEX_UNLOCK_PI), 0);
    }
}

static void check_shared_lock(void) {
    shared_lock = map_shared_memory(sizeof *shared_lock);
    acquired_count = 0;
    join_threads(start_threads(3, count_under_shared_lock));
    CHECK_EQ(acquired_count, 3 * SHARED_ROUND_COUNT);
}

static void outlive_main(int index) {
    announce_blocking();
    CHECK_EQ(call_futex(&first_lock, FUTEX_LOCK_PI), 0);
    CHECK_EQ(LOAD(first_lock), gettid() | FUTEX_WAITERS | FUTEX_OWNER_DIED);
    CHECK_ERRNO(call_futex(&second_lock, FUTEX_LOCK_PI), ESRCH);
    _exit(0);
}

int main(void) {
    CHECK_EQ(sem_init(&release, 0, 0), 0);
    run_in_thread(check_protocol);
    check_owner_exit();
    is_robust = true;
    check_owner_exit();
    check_shared_lock();

    first_lock = second_lock = gettid();
    start_threads(1, outlive_main);
    wait_until_blocked(1);
    syscall(SYS_exit, 1);
}
