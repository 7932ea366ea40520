// io_uring's futex requests and the futex system call wake each other's waiters, whether the ring
// is older or newer than the first thread.
//
// prints: may use futexes through io_uring
#include "harness.h"
#include <linux/futex.h>
#include <linux/io_uring.h>

enum { OPCODE_FUTEX_WAIT = 51, OPCODE_FUTEX_WAKE = 52, PRIVATE_32_BIT_WORD = 128 | 2 };
enum { ENTRY_COUNT = 8, WAITER_COUNT = 2 * MAX_KERNEL_THREADS };
static struct io_uring_params parameters;
static struct io_uring_sqe *entries;
static char *queues;
static int ring, word;

static uint32_t *get_field(uint32_t offset) { return (uint32_t *)(queues + offset); }

static void open_ring(void) {
    ring = (int)syscall(SYS_io_uring_setup, ENTRY_COUNT, &parameters);
    if (ring < 0)
        SKIP("io_uring is not available");
    queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    entries = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    CHECK(queues != MAP_FAILED && entries != MAP_FAILED);
}

// Uses the entries in reverse, so that a position in the queue is not the index of its entry.
static void submit_request(uint8_t opcode, uint64_t value) {
    uint32_t tail = *get_field(parameters.sq_off.tail), index = ENTRY_COUNT - 1 - tail;
    entries[index] = (struct io_uring_sqe){.opcode = opcode};
    if (opcode != IORING_OP_NOP)
        entries[index] = (struct io_uring_sqe){.opcode = opcode,
                                               .fd = PRIVATE_32_BIT_WORD,
                                               .addr = (uintptr_t)&word,
                                               .addr2 = value,
                                               .addr3 = FUTEX_BITSET_MATCH_ANY};
    get_field(parameters.sq_off.array)[tail] = index;
    STORE(*get_field(parameters.sq_off.tail), tail + 1);
    CHECK_EQ(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0), 1);
}

static int wait_for_result(void) {
    uint32_t *head = get_field(parameters.cq_off.head);
    WAIT_UNTIL(LOAD(*get_field(parameters.cq_off.tail)) != *head);
    int result = ((struct io_uring_cqe *)get_field(parameters.cq_off.cqes))[*head].res;
    ADD(*head, 1);
    return result;
}

static void wait_on_word(int index) {
    announce_blocking();
    CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL), 0);
}

static void wake_word(int index) { CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1), 1); }

static void wake_threads_from_ring(void) {
    thread_group waiters = start_threads(WAITER_COUNT, wait_on_word);
    if (!queues)
        open_ring();
    submit_request(IORING_OP_NOP, 0);
    CHECK_EQ(wait_for_result(), 0);
    wait_until_parked(WAITER_COUNT);
    WAIT_UNTIL(syscall(SYS_futex, &word, FUTEX_REQUEUE_PRIVATE, 0, 1000L, &word) == WAITER_COUNT);
    submit_request(OPCODE_FUTEX_WAKE, WAITER_COUNT);
    int result = wait_for_result();
    if (result == -EINVAL)
        SKIP("io_uring has no futex requests");
    CHECK_EQ(result, WAITER_COUNT);
    join_threads(waiters);
}

static void wake_threads_from_older_ring(void) {
    open_ring();
    wake_threads_from_ring();
}

static void wake_older_request(void) {
    open_ring();
    submit_request(OPCODE_FUTEX_WAIT, 0);
    run_in_thread(wake_word);
    CHECK_EQ(wait_for_result(), 0);
}

int main(void) {
    return reap_child(start_child(wake_threads_from_ring))
               ?: reap_child(start_child(wake_threads_from_older_ring))
                      ?: reap_child(start_child(wake_older_request));
}
