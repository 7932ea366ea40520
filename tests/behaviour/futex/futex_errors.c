// Each futex operation fails as Linux specifies for each kind of invalid address, without a signal
// and without losing or waking a waiter. Unassigned system call numbers fail with ENOSYS.
#include "harness.h"
#include <linux/futex.h>

enum { PRIVATE = FUTEX_PRIVATE_FLAG, ADD_ONE = FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0) };
static int *inaccessible, *read_only, *shared, *kernel_address = (int *)-4096L;
static int word, other_word;

static long call_futex(void *address, int operation, int value, long fourth, int *second,
                       int last) {
    return syscall(SYS_futex, address, operation, value, fourth, second, last);
}

static void check_addresses(void) {
    for (int flag = 0; flag <= PRIVATE; flag += PRIVATE) {
        CHECK_ERRNO(call_futex(inaccessible, FUTEX_WAIT | flag, 0, 0, NULL, 0), EFAULT);
        CHECK_ERRNO(call_futex(kernel_address, FUTEX_WAKE | flag, 1, 0, NULL, 0), EFAULT);
        CHECK_ERRNO(call_futex(&word, FUTEX_REQUEUE | flag, 1, 1, kernel_address, 0), EFAULT);
        CHECK_ERRNO(call_futex(&word, FUTEX_REQUEUE | flag, 1, 1, (int *)1, 0), EINVAL);
        CHECK_ERRNO(call_futex(&word, FUTEX_REQUEUE | flag, 1, -1, &other_word, 0), EINVAL);
        CHECK_ERRNO(call_futex(&word, FUTEX_WAKE_OP | flag, 1, 1, read_only, ADD_ONE), EFAULT);
        CHECK_ERRNO(call_futex(read_only, FUTEX_LOCK_PI | flag, 0, 0, NULL, 0), EFAULT);
        CHECK_ERRNO(call_futex(read_only, FUTEX_TRYLOCK_PI | flag, 0, 0, NULL, 0), EFAULT);
        CHECK_ERRNO(call_futex(read_only, FUTEX_UNLOCK_PI | flag, 0, 0, NULL, 0), EPERM);
    }
    CHECK_EQ(call_futex(inaccessible, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), 0);
    CHECK_ERRNO(call_futex(inaccessible, FUTEX_WAKE, 1, 0, NULL, 0), EFAULT);
    CHECK_ERRNO(call_futex(read_only, FUTEX_WAIT_PRIVATE, 1, 0, NULL, 0), EAGAIN);
    CHECK_ERRNO(call_futex(read_only, FUTEX_WAIT_BITSET, 0, 0, NULL, -1), EFAULT);
    CHECK_ERRNO(call_futex(&word, FUTEX_CMP_REQUEUE, 1, 1, inaccessible, 0), EFAULT);
    // The timeout is read before the word's alignment is checked.
    CHECK_ERRNO(call_futex((char *)&word + 1, FUTEX_WAIT, 0, (long)inaccessible, NULL, 0), EFAULT);
}

static void check_operations(void) {
    CHECK_ERRNO(call_futex((char *)&word + 1, 99, 0, 0, NULL, 0), ENOSYS);
    CHECK_ERRNO(call_futex(&word, 127, 0, 0, NULL, 0), ENOSYS);
    CHECK_ERRNO(call_futex(&word, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, 0, NULL, 0), ENOSYS);
    CHECK_ERRNO(call_futex(&word, FUTEX_LOCK_PI | FUTEX_CLOCK_REALTIME, 0, 0, NULL, 0), ENOSYS);
    // An unknown comparison fails after the change, and an unknown change fails before it.
    CHECK_ERRNO(call_futex(&word, FUTEX_WAKE_OP, 1, 1, &other_word, ADD_ONE | 9 << 24), ENOSYS);
    CHECK_ERRNO(call_futex(&word, FUTEX_WAKE_OP, 1, 1, &other_word, ADD_ONE | 7 << 28), ENOSYS);
    CHECK_EQ(other_word, 1);
    for (long number = 900; number <= 2100; number++)
        CHECK_ERRNO(syscall(number, shared, 0L, 0L, 0L, 0L, 0L), ENOSYS);
}

static void wait_on_word(int index) {
    CHECK_EQ(call_futex(&word, index ? FUTEX_WAIT : FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0), 0);
}

// A requeue onto the same word counts its waiters. The private flag selects a separate queue.
static long count_waiters(int flag) {
    return call_futex(&word, FUTEX_REQUEUE | flag, 0, 10, &word, 0);
}

static void check_errors(int index) {
    thread_group waiters = start_threads(3, wait_on_word);
    WAIT_UNTIL(count_waiters(PRIVATE) == 1 && count_waiters(0) == 2);
    check_addresses();
    check_operations();
    CHECK_EQ(call_futex(&word, FUTEX_WAKE, 10, 0, NULL, 0), 2);
    CHECK_EQ(call_futex(&word, FUTEX_WAKE_PRIVATE, 10, 0, NULL, 0), 1);
    join_threads(waiters);
}

// Failed calls leave the page shared: another process can still wake a waiter on it.
static void wake_shared_word(void) {
    WAIT_UNTIL(call_futex(shared, FUTEX_WAKE, 1, 0, NULL, 0) == 1);
}

static void check_failed_mapping_calls(int index) {
    CHECK_ERRNO(munmap((char *)shared - 1, 8192), EINVAL);
    CHECK_ERRNO(mmap(shared, 4096, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0), EBADF);
    CHECK_ERRNO(syscall(SYS_mremap, shared, 4096, 4096, MREMAP_FIXED, shared), EINVAL);
    CHECK_ERRNO(syscall(SYS_shmdt, shared), EINVAL);
    pid_t child = start_child(wake_shared_word);
    CHECK_EQ(call_futex(shared, FUTEX_WAIT, 0, 0, NULL, 0), 0);
    CHECK_EQ(reap_child(child), 0);
}

int main(void) {
    inaccessible = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    read_only = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shared = map_shared_memory(4096);
    CHECK(inaccessible != MAP_FAILED && read_only != MAP_FAILED);
    run_in_thread(check_errors);
    run_in_thread(check_failed_mapping_calls);
}
