#include "runtime/futex/priority_inheritance.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"

/* So that an exit costs time in proportion to these, and not to all threads. */
static PER_ACTIVATION struct {
    struct lock lock; /* taken before a bucket's */
    struct list threads;
    unsigned count;
} pi_waiters;

static int get_owner_id(long word_value) {
    return word_value < 0 ? 0 : (int)(word_value & FUTEX_TID_MASK);
}

/* The leader outlives main. */
static bool is_task_or_thread(int id) {
    return thread_find_by_id(id) || (id != process_id && kernel(sched_getscheduler, id) != -ESRCH);
}

/* A robust lock names no owner by now. */
static void hand_over_if_abandoned(futex_key key, int exited_id) {
    for (long seen; (seen = machine_load_word(futex_get_word(key))) >= 0;) {
        int owner_id = get_owner_id(seen);
        bool is_abandoned = owner_id ? owner_id == exited_id : seen & FUTEX_OWNER_DIED;
        if (!is_abandoned || futex_hand_over(key, seen, true) != -EAGAIN)
            return;
    }
}

/* nullptr unless the thread waits for a priority-inheritance lock. */
static futex_key get_awaited_lock(const struct thread *thread) {
    futex_key key = load_seq_cst(&thread->futex.waiter.key);
    return load_relaxed(&thread->futex.waiter.bits) == FUTEX_BITS_PI ? key : nullptr;
}

COLD static void hand_over_locks_of(int exited_id) {
    lock_acquire(&pi_waiters.lock);
    for (struct link *link = pi_waiters.threads.first; link; link = link->next) {
        futex_key key = get_awaited_lock(CONTAINER_OF(link, struct thread, futex.pi_link));
        if (key)
            hand_over_if_abandoned(key, exited_id);
    }
    lock_release(&pi_waiters.lock);
}

void pi_locks_release_abandoned(const struct thread *owner) {
    if (unlikely(load_seq_cst(&pi_waiters.count)))
        hand_over_locks_of(owner->id);
}

static void set_waiting(struct thread *self, bool is_waiting) {
    lock_acquire(&pi_waiters.lock);
    (is_waiting ? list_append : list_remove)(&pi_waiters.threads, &self->futex.pi_link);
    fetch_add(&pi_waiters.count, is_waiting ? 1 : -1);
    lock_release(&pi_waiters.lock);
}

/* Follows each lock to its owner, and each owner to the lock that it waits for. */
static bool is_in_wait_cycle(const struct thread *self) {
    constexpr int MAX_LOCK_DEPTH = 1024; /* the kernel's default */
    const struct thread *thread = self;
    for (int depth = 0; thread && depth < MAX_LOCK_DEPTH; depth++) {
        futex_key key = get_awaited_lock(thread);
        if (!key)
            return false;
        thread = thread_find_by_id(get_owner_id(machine_load_word(futex_get_word(key))));
        if (thread == self)
            return depth > 0; /* otherwise the lock has just been handed over to it */
    }
    return false;
}

/* Each thread enqueues before it checks, so of two that close a cycle at once, exactly one fails.
 */
static bool dequeue_if_deadlocked(struct thread *self) {
    static PER_ACTIVATION struct lock cycle_lock;
    if (likely(!is_in_wait_cycle(self)))
        return false;
    lock_acquire(&cycle_lock);
    bool is_deadlocked = is_in_wait_cycle(self) && futex_dequeue(self);
    lock_release(&cycle_lock);
    return is_deadlocked;
}

/* `value` names an owner and has FUTEX_WAITERS set. Returns -EAGAIN if the caller must retry. */
static long wait_for_owner(struct thread *self, futex_key key, uint32_t value,
                           struct deadline deadline) {
    if (futex_get_priority(self) &&
        !fallback_request("a real-time thread waits for a priority-inheritance lock"))
        return RESTART_ALWAYS;
    long error = futex_enqueue(self, key, value, FUTEX_BITS_PI);
    if (error)
        return error;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!is_task_or_thread(get_owner_id(value)))
        hand_over_if_abandoned(key, get_owner_id(value));
    error = dequeue_if_deadlocked(self) ? -EDEADLK : futex_wait_enqueued(self, key, deadline);
    if (error)
        return error == -EINTR ? RESTART_ALWAYS : error;
    if (get_owner_id(machine_load_word(futex_get_word(key))) != self->id)
        return -EAGAIN; /* woken by futex_end_vfork */
    return 0;
}

long pi_lock_acquire(struct thread *self, futex_key key, struct deadline deadline, bool may_wait) {
    uint32_t *word = futex_get_word(key);
    for (long seen; (seen = machine_load_word(word)) >= 0;) {
        int owner_id = get_owner_id(seen);
        if (owner_id == self->id)
            return -EDEADLK;
        /* An exiting thread releases its robust locks first, which makes the exchange fail. */
        bool owner_is_missing = owner_id && !is_task_or_thread(owner_id);
        if (owner_is_missing || (!owner_id && seen & FUTEX_OWNER_DIED)) {
            hand_over_if_abandoned(key, owner_id); /* earlier waiters come first */
            if (machine_load_word(word) != seen)
                continue;
        }
        uint32_t value = seen | (owner_id ? FUTEX_WAITERS : (uint32_t)self->id);
        long replaced = machine_compare_exchange_word(word, seen, value);
        if (replaced < 0)
            break;
        if (replaced != seen)
            continue;
        if (!owner_id)
            return 0;
        if (owner_is_missing || !may_wait)
            return owner_is_missing ? -ESRCH : -EAGAIN;
        set_waiting(self, true);
        long result = wait_for_owner(self, key, value, deadline);
        set_waiting(self, false);
        if (result != -EAGAIN)
            return result;
    }
    return -EFAULT;
}

long pi_lock_release(const struct thread *self, futex_key key) {
    for (long seen; (seen = machine_load_word(futex_get_word(key))) >= 0;) {
        long result = get_owner_id(seen) == self->id ? futex_hand_over(key, seen, false) : -EPERM;
        if (result != -EAGAIN)
            return result;
    }
    return -EFAULT;
}

COLD void pi_lock_translate_owner(uint32_t *word) {
    for (long seen; is_virtual_id(get_owner_id(seen = machine_load_word(word)));) {
        long tid = bind_thread(get_owner_id(seen), BOUND, SHARED_LOCK_REASON);
        if (tid < 0)
            return;
        long replaced = machine_compare_exchange_word(word, seen, (seen & ~FUTEX_TID_MASK) | tid);
        if (replaced == seen || replaced < 0)
            return;
    }
}
