#include "runtime/futex/wait_queue.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/memory/shared_memory.h"
#include "runtime/sched/registry.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/sched.h>

constexpr size_t INITIAL_BUCKET_COUNT = 4096;
constexpr size_t GROWTH_FACTOR = 4;
constexpr int DEADLINE_PRIORITY = 100; /* above every real-time one */

struct bucket {
    struct lock lock;
    struct list waiters;
} __attribute__((aligned(32)));

struct table {
    size_t size; /* a power of two */
    struct bucket buckets[];
};

static PER_ACTIVATION struct table *table;
static PER_ACTIVATION struct lock growth_lock;
static PER_ACTIVATION unsigned vfork_count;
/* Unbound threads keep the policy that the process had at activation. */
static PER_ACTIVATION int pool_priority;

static struct bucket *get_bucket(struct table *within, futex_key key) {
    constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    return &within->buckets[((uintptr_t)key * GOLDEN_RATIO >> 32) & (within->size - 1)];
}

static inline struct bucket *lock_bucket(futex_key key) {
    for (;;) {
        struct table *seen = load_acquire(&table);
        struct bucket *bucket = get_bucket(seen, key);
        lock_acquire(&bucket->lock);
        if (likely(seen == load_relaxed(&table)))
            return bucket;
        lock_release(&bucket->lock);
    }
}

/* Each new bucket draws from one old bucket, so its waiters stay in order. */
COLD static void grow_table(struct table *old, size_t size) {
    struct table *grown = memory_alloc_permanent(sizeof *grown + size * sizeof(struct bucket));
    if (!grown)
        return;
    grown->size = size;
    size_t old_size = old ? old->size : 0;
    for (size_t i = 0; i < old_size; i++) {
        lock_acquire(&old->buckets[i].lock);
        list_for_each(struct futex_waiter, waiter, &old->buckets[i].waiters)
            list_append(&get_bucket(grown, waiter->key)->waiters, &waiter->link);
    }
    store_release(&table, grown);
    for (size_t i = 0; i < old_size; i++)
        lock_release(&old->buckets[i].lock);
}

bool futex_reserve(unsigned thread_count) {
    struct table *seen = load_acquire(&table);
    if (likely(seen && thread_count <= seen->size))
        return true;
    lock_acquire(&growth_lock);
    if (table == seen)
        grow_table(seen, seen ? GROWTH_FACTOR * seen->size : INITIAL_BUCKET_COUNT);
    lock_release(&growth_lock);
    return load_relaxed(&table);
}

static int read_task_priority(int tid) {
    long policy = kernel(sched_getscheduler, tid) & ~SCHED_RESET_ON_FORK;
    int priority = policy == SCHED_DEADLINE ? DEADLINE_PRIORITY : 0;
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        kernel(sched_getparam, tid, &priority);
    return priority;
}

bool futex_start(void) {
    pool_priority = read_task_priority(0);
    return futex_reserve(1);
}

COLD int futex_get_priority(const struct thread *self) {
    const struct carrier *dedicated_carrier = load_relaxed(&self->sched.dedicated_carrier);
    return dedicated_carrier ? read_task_priority(dedicated_carrier->tid) : pool_priority;
}

static inline void insert_waiter(struct list *waiters, struct futex_waiter *waiter) {
    struct link *next = nullptr, *previous = waiters->last;
    while (previous && unlikely(CONTAINER_OF(previous, struct futex_waiter, link)->priority <
                                waiter->priority)) {
        next = previous;
        previous = previous->previous;
    }
    waiter->link = (struct link){next, previous};
    *(previous ? &previous->next : &waiters->first) = &waiter->link;
    *(next ? &next->previous : &waiters->last) = &waiter->link;
}

/* A requeue may change the key until we hold its bucket's lock. */
COLD bool futex_dequeue(struct thread *self) {
    struct futex_waiter *waiter = &self->futex.waiter;
    for (futex_key key; (key = load_acquire(&waiter->key));) {
        struct bucket *bucket = lock_bucket(key);
        bool is_queued = waiter->key == key;
        if (is_queued) {
            list_remove(&bucket->waiters, &waiter->link);
            waiter->key = nullptr;
        }
        lock_release(&bucket->lock);
        if (is_queued)
            return true;
    }
    return false;
}

static long get_comparison_error(long seen, uint32_t expected) {
    return seen == expected ? 0 : seen < 0 ? -EFAULT : -EAGAIN;
}

static long compare_word(futex_key key, uint32_t expected) {
    return get_comparison_error(machine_load_word(futex_get_word(key)), expected);
}

long futex_enqueue(struct thread *self, futex_key key, uint32_t value, uint32_t bits) {
    struct futex_waiter *waiter = &self->futex.waiter;
    bool has_own_policy = unlikely(load_relaxed(&self->sched.binding) == BOUND_HERITABLE);
    waiter->priority = has_own_policy ? futex_get_priority(self) - pool_priority : 0;
    struct bucket *bucket = lock_bucket(key);
    long mismatch = compare_word(key, value);
    if (!mismatch) {
        waiter->bits = bits;
        waiter->key = key;
        insert_waiter(&bucket->waiters, waiter);
    }
    lock_release(&bucket->lock);
    if (mismatch)
        carrier_self()->sched.contention_count++; /* another CPU has just changed the word */
    return mismatch;
}

long futex_wait_enqueued(struct thread *self, futex_key key, struct deadline deadline) {
    uintptr_t address = (uintptr_t)futex_get_word(key);
    enum wait_end end;
    while ((end = thread_wait(self, deadline, PARK_FUTEX, address)) == WAIT_AGAIN)
        if (!load_acquire(&self->futex.waiter.key))
            return 0;
    if (!futex_dequeue(self))
        return 0;
    return end == WAIT_TIMED_OUT ? -ETIMEDOUT : -EINTR;
}

long futex_wait(struct thread *self, futex_key key, uint32_t value, uint32_t bits,
                struct deadline deadline) {
    return futex_enqueue(self, key, value, bits) ?: futex_wait_enqueued(self, key, deadline);
}

static inline struct thread *get_waiting_thread(struct futex_waiter *waiter) {
    return CONTAINER_OF(waiter, struct thread, futex.waiter);
}

static inline void wake_waiter(struct bucket *bucket, struct futex_waiter *waiter,
                               struct batch *woken) {
    list_remove(&bucket->waiters, &waiter->link);
    store_release(&waiter->key, nullptr);
    thread_unpark(get_waiting_thread(waiter), woken);
}

static inline long wake_waiters(struct bucket *bucket, futex_key key, long max_count, uint32_t bits,
                                struct batch *woken) {
    long count = 0;
    list_for_each(struct futex_waiter, waiter, &bucket->waiters) {
        if (count == max_count)
            break;
        if (waiter->key != key)
            continue;
        if (likely(waiter->bits & bits) || waiter->bits == bits) {
            wake_waiter(bucket, waiter, woken);
            count++;
        } else if (waiter->bits == FUTEX_BITS_PI) {
            return -EINVAL;
        }
    }
    return count;
}

COLD static void wake_vfork_children(futex_key key, long max_count, uint32_t bits) {
    uint32_t *word = futex_get_word(key);
    kernel(futex, word, key == word ? FUTEX_WAKE_BITSET_PRIVATE : FUTEX_WAKE_BITSET, max_count, 0,
           0, bits);
}

long futex_wake(futex_key key, long max_count, uint32_t bits) {
    struct batch woken = {};
    struct bucket *bucket = lock_bucket(key);
    long count = wake_waiters(bucket, key, max_count, bits, &woken);
    lock_release(&bucket->lock);
    scheduler_submit(&woken);
    if (unlikely(load_seq_cst(&vfork_count)))
        wake_vfork_children(key, max_count, bits);
    return count;
}

void futex_wake_for_exit(uint32_t *word, long max_count) {
    if (futex_wake(futex_get_shared_key(word), max_count, FUTEX_BITSET_MATCH_ANY) < max_count &&
        unlikely(is_shared_memory(word)))
        kernel(futex, word, FUTEX_WAKE, max_count);
}

static struct futex_waiter *find_first_waiter(const struct bucket *bucket, futex_key key) {
    list_for_each(struct futex_waiter, waiter, &bucket->waiters)
        if (waiter->key == key)
            return waiter;
    return nullptr;
}

long futex_hand_over(futex_key key, uint32_t expected, bool owner_died) {
    struct batch woken = {};
    struct bucket *bucket = lock_bucket(key);
    struct futex_waiter *waiter = find_first_waiter(bucket, key);
    uint32_t value = waiter ? get_waiting_thread(waiter)->id | FUTEX_WAITERS : 0;
    if (owner_died)
        value = waiter ? value | FUTEX_OWNER_DIED : expected;
    long error =
        waiter && waiter->bits != FUTEX_BITS_PI
            ? -EINVAL
            : get_comparison_error(
                  machine_compare_exchange_word(futex_get_word(key), expected, value), expected);
    if (waiter && !error)
        wake_waiter(bucket, waiter, &woken);
    lock_release(&bucket->lock);
    scheduler_submit(&woken);
    return error;
}

void futex_begin_vfork(void) { fetch_add(&vfork_count, 1); }

void futex_end_vfork(void) {
    fetch_add(&vfork_count, -1);
    if (!exchange(&vfork_child_used_futex, false))
        return;
    threads_for_each(thread) {
        futex_key key = load_acquire(&thread->futex.waiter.key);
        if (key)
            futex_wake(key, INT_MAX, load_relaxed(&thread->futex.waiter.bits));
    }
}

static long move_waiters(struct bucket *from, futex_key key, struct bucket *to, futex_key target,
                         long max_count) {
    long count = 0;
    list_for_each(struct futex_waiter, waiter, &from->waiters) {
        if (count == max_count)
            break;
        if (waiter->key != key)
            continue;
        if (waiter->bits == FUTEX_BITS_PI)
            return -EINVAL;
        if (to != from) {
            list_remove(&from->waiters, &waiter->link);
            insert_waiter(&to->waiters, waiter);
        }
        store_relaxed(&waiter->key, target);
        count++;
    }
    return count;
}

long futex_requeue(futex_key key, futex_key target, long max_woken, long max_moved,
                   const uint32_t *expected) {
    /* Buckets are locked in order of address, as in grow_table. Holding one keeps the table. */
    struct bucket *first, *from, *to;
    for (;; lock_release(&first->lock)) {
        struct table *seen = load_acquire(&table);
        from = get_bucket(seen, key);
        to = get_bucket(seen, target);
        first = from < to ? from : to;
        lock_acquire(&first->lock);
        if (seen == load_relaxed(&table))
            break;
    }
    struct bucket *second = first == from ? to : from;
    if (second != first)
        lock_acquire(&second->lock);

    struct batch woken = {};
    long result = expected ? compare_word(key, *expected) : 0;
    if (!result)
        result = wake_waiters(from, key, max_woken, FUTEX_BITSET_MATCH_ANY, &woken);
    if (result >= 0) {
        long moved_count = move_waiters(from, key, to, target, max_moved);
        result = moved_count < 0 ? moved_count : result + moved_count;
    }
    if (second != first)
        lock_release(&second->lock);
    lock_release(&first->lock);
    scheduler_submit(&woken);
    return result;
}
