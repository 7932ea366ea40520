/*
 * sys_futex.c: futex and the robust list calls.
 *
 * A futex call is emulated only if its arguments are valid and its words are private to the
 * process. The kernel gets all others, and so chooses the error for an invalid one.
 */
#include "runtime/futex/priority_inheritance.h"
#include "runtime/futex/syscalls.h"
#include "runtime/futex/wait_queue.h"
#include "runtime/memory/shared_memory.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"

#include <linux/futex.h>

/* Indexes in call->arg. */
enum futex_argument : int {
    WORD = 0,
    OPERATION = 1,
    VALUE = 2,
    TIMEOUT = 3,
    SECOND_COUNT = 3,
    SECOND_WORD = 4,
    BITSET = 5,
    EXPECTED = 5,
    ENCODED_OPERATION = 5
};

const uint32_t futex_real_id_token = 0;

static inline bool is_aligned_user_address(uintptr_t address) {
    return !(address & (-TRACKED_ADDRESS_LIMIT | (sizeof(uint32_t) - 1)));
}

/* Without FUTEX_PRIVATE_FLAG, the kernel's key for a read-only page is its file's, or an error. */
static inline bool is_private_and_writable(uint32_t *word) {
    return !is_shared_memory(word) && machine_compare_exchange_word(word, 0, 0) >= 0;
}

/* nullptr if the kernel must serve the word in argument `index`. */
static futex_key get_emulated_key(const struct call *call, int index) {
    uint32_t *word = (uint32_t *)call->arg[index];
    if (!is_aligned_user_address((uintptr_t)word))
        return nullptr;
    if (call->arg[OPERATION] & FUTEX_PRIVATE_FLAG)
        return word;
    return is_private_and_writable(word) ? futex_get_shared_key(word) : nullptr;
}

static clockid_t get_clock(const struct call *call) {
    return call->arg[OPERATION] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static long serve_wait(struct call *call, uint32_t bits, bool is_absolute) {
    futex_key key = get_emulated_key(call, WORD);
    if (!key || !bits)
        return call_kernel(call);
    struct deadline deadline = NO_DEADLINE;
    if (call->arg[TIMEOUT]) {
        nanos time = read_timespec(call->arg[TIMEOUT]);
        if (time < 0)
            return time;
        deadline =
            is_absolute ? (struct deadline){time, get_clock(call)} : call_get_deadline(call, time);
    }
    long result = futex_wait(call->self, key, call->arg[VALUE], bits, deadline);
    if (likely(result != -EINTR))
        return result;
    return call->arg[TIMEOUT] ? RESTART_UNLESS_HANDLED : RESTART_IF_SA_RESTART;
}

/* The kernel wakes one waiter even if the count is zero or negative. */
static long get_wake_count(long argument) { return MAX((int)argument, 1); }

static long serve_wake(struct call *call, uint32_t bits) {
    futex_key key = get_emulated_key(call, WORD);
    long max_count = get_wake_count(call->arg[VALUE]);
    if (key && bits)
        return futex_wake(key, max_count, bits);
    long result = call_raw(call);
    if (result < 0 || result == max_count || call->arg[OPERATION] & FUTEX_PRIVATE_FLAG)
        return result;
    /* A thread may have parked before shared_memory_assume_all. */
    key = futex_get_shared_key((uint32_t *)call->arg[WORD]);
    return result + MAX(futex_wake(key, max_count - result, bits), 0);
}

static long serve_requeue(struct call *call, futex_key key, futex_key target, bool compares) {
    uint32_t expected = call->arg[EXPECTED];
    int max_woken = (int)call->arg[VALUE];
    int max_moved = (int)call->arg[SECOND_COUNT];
    if (max_woken < 0 || max_moved < 0)
        return -EINVAL;
    return futex_requeue(key, target, max_woken, max_moved, compares ? &expected : nullptr);
}

/* The change that FUTEX_WAKE_OP makes. Returns the word's old value, or -errno. */
static long apply_encoded_operation(uint32_t *word, uint32_t code) {
    unsigned change = code >> 28 & 7;
    int operand = (int)(code << 8) >> 20;
    if (code >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = (int)(1U << (operand & 31));
    if (change > FUTEX_OP_XOR)
        return -ENOSYS;
    for (long old = machine_load_word(word); old >= 0;) {
        long values[] = {operand, old + operand, old | operand, old & ~operand, old ^ operand};
        long replaced = machine_compare_exchange_word(word, old, values[change]);
        if (replaced == old)
            return old;
        old = replaced;
    }
    return -EFAULT;
}

static long serve_wake_op(struct call *call, futex_key key, futex_key second_key) {
    uint32_t code = call->arg[ENCODED_OPERATION];
    unsigned comparison = code >> 24 & 15;
    long result = apply_encoded_operation(futex_get_word(second_key), code);
    if (result < 0 || comparison > FUTEX_OP_CMP_GE)
        return result < 0 ? result : -ENOSYS;
    int old = (int)result, bound = (int)(code << 20) >> 20;
    bool holds[] = {(old == bound), (old != bound), (old < bound),
                    (old <= bound), (old > bound),  (old >= bound)};
    long first_count = futex_wake(key, get_wake_count(call->arg[VALUE]), FUTEX_BITSET_MATCH_ANY);
    if (first_count < 0 || !holds[comparison])
        return first_count;
    result =
        futex_wake(second_key, get_wake_count(call->arg[SECOND_COUNT]), FUTEX_BITSET_MATCH_ANY);
    return result < 0 ? result : first_count + result;
}

/* A requeue of no waiters only validates its two addresses. */
static bool has_invalid_address(const struct call *call) {
    long operation = FUTEX_REQUEUE | (call->arg[OPERATION] & FUTEX_PRIVATE_FLAG);
    long result = kernel(futex, call->arg[WORD], operation, 0, 0, call->arg[SECOND_WORD]);
    return result == -EFAULT || result == -EINVAL;
}

COLD static long serve_two_words(struct call *call, int command) {
    futex_key key = get_emulated_key(call, WORD), second_key = get_emulated_key(call, SECOND_WORD);
    bool is_pi = command == FUTEX_WAIT_REQUEUE_PI || command == FUTEX_CMP_REQUEUE_PI;
    if (key && second_key && !is_pi)
        return command == FUTEX_WAKE_OP
                   ? serve_wake_op(call, key, second_key)
                   : serve_requeue(call, key, second_key, command == FUTEX_CMP_REQUEUE);
    if ((!key && !second_key) || has_invalid_address(call))
        return call_kernel(call);
    return call_restart_on_kernel_thread(
        "the program moves futex waiters in a way that needs the kernel");
}

static long serve_priority_inheritance(struct call *call, int command) {
    futex_key key = get_emulated_key(call, WORD);
    if (!key) {
        if (is_aligned_user_address(call->arg[WORD]))
            pi_lock_translate_owner((uint32_t *)call->arg[WORD]);
        /* The kernel makes the calling task the owner. */
        long result = binding_run_on_dedicated(call->self) < 0 ? -ENOMEM : call_kernel(call);
        return is_restart(result) ? RESTART_ALWAYS : result;
    }
    if (command == FUTEX_UNLOCK_PI)
        return pi_lock_release(call->self, key);
    bool may_wait = command != FUTEX_TRYLOCK_PI;
    struct deadline deadline = {may_wait ? read_timespec(call->arg[TIMEOUT]) : NEVER,
                                command == FUTEX_LOCK_PI ? CLOCK_REALTIME : get_clock(call)};
    return deadline.time < 0 ? deadline.time : pi_lock_acquire(call->self, key, deadline, may_wait);
}

/* A lock function cannot report a shortage of tasks, so this waits until there is one. */
static long get_real_id(struct thread *self) {
    long id;
    while ((id = bind_thread(self->id, BOUND, SHARED_LOCK_REASON)) < 0)
        clock_sleep(10 * MILLISECOND);
    return id;
}

/* A newer kernel may know the operation. With a misaligned word, asking it has no effect. */
COLD static long serve_unknown_operation(struct call *call) {
    constexpr uintptr_t MISALIGNED = 1;
    if (is_real_id_request(call))
        return get_real_id(call->self);
    if (kernel(futex, MISALIGNED, call->arg[OPERATION], 0, 0, MISALIGNED) == -ENOSYS)
        return call_kernel(call);
    return call_restart_on_kernel_thread(
        "the program uses a futex operation that needs the kernel");
}

HOT long sys_futex(struct call *call) {
    int command = (int)call->arg[OPERATION] & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT_BITSET)
        return serve_wait(call, call->arg[BITSET], true);
    if (is_futex_pi_operation(call->arg[OPERATION]))
        return serve_priority_inheritance(call, command);
    if (unlikely(call->arg[OPERATION] & FUTEX_CLOCK_REALTIME) && command != FUTEX_WAIT_REQUEUE_PI)
        return serve_unknown_operation(call);
    switch (command) {
    case FUTEX_WAKE:
        return serve_wake(call, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT:
        return serve_wait(call, FUTEX_BITSET_MATCH_ANY, false);
    case FUTEX_WAKE_BITSET:
        return serve_wake(call, call->arg[BITSET]);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_WAKE_OP:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI:
        return serve_two_words(call, command);
    default:
        return serve_unknown_operation(call);
    }
}

long futex_fast_path(struct thread *self, const long arg[6]) {
    uint32_t *word = (uint32_t *)arg[WORD];
    int operation = (int)arg[OPERATION] & ~FUTEX_CLOCK_REALTIME;
    if (unlikely(!is_aligned_user_address(arg[WORD])))
        return RESTART_ALWAYS;
    if ((int)arg[OPERATION] == FUTEX_WAKE_PRIVATE)
        return futex_wake(word, get_wake_count(arg[VALUE]), FUTEX_BITSET_MATCH_ANY);
    bool is_emulated = operation == FUTEX_WAIT_BITSET_PRIVATE ||
                       (operation == FUTEX_WAIT_BITSET && is_private_and_writable(word));
    if (unlikely(!is_emulated || arg[TIMEOUT] || !(uint32_t)arg[BITSET]))
        return RESTART_ALWAYS;
    futex_key key = operation == FUTEX_WAIT_BITSET ? futex_get_shared_key(word) : word;
    long result = futex_wait(self, key, arg[VALUE], arg[BITSET], NO_DEADLINE);
    return unlikely(result == -EINTR) ? RESTART_IF_SA_RESTART : result;
}

long sys_futex2([[maybe_unused]] struct call *call) {
    return call_restart_on_kernel_thread("the program uses the futex2 calls");
}

long sys_set_robust_list(struct call *call) {
    if (call->arg[1] != sizeof(struct robust_list_head))
        return -EINVAL;
    call->self->futex.robust_list = (void *)call->arg[0];
    return thread_is_bound_in_place(call->self) ? call_raw(call) : 0;
}

long sys_get_robust_list(struct call *call) {
    struct thread *thread = (int)call->arg[0] ? thread_find_by_id((int)call->arg[0]) : call->self;
    size_t length = sizeof(struct robust_list_head);
    if (!thread)
        return call_kernel(call);
    return copy_out(call->arg[2], &length) && copy_out(call->arg[1], &thread->futex.robust_list)
               ? 0
               : -EFAULT;
}
