#include "runtime/fallback/proxy_lock.h"

#include "runtime/base/kernel.h"
#include "runtime/fallback/thread_ids.h"

#include <linux/futex.h>
#include <sys/mman.h>

constexpr unsigned MAX_PROXIES = 4096;

struct proxy {
    uint32_t *lock; /* nullptr if the record is free */
    uint32_t word;
    unsigned waiters;
    bool is_private; /* whether they passed FUTEX_PRIVATE_FLAG */
};

static struct __attribute__((aligned(PAGE))) {
    uint32_t guard;
    unsigned used;
    struct proxy all[MAX_PROXIES];
} proxies;

/* A forked child has none of the waiters, and may not have the guard's holder. */
void proxy_locks_start(void) { kernel(madvise, &proxies, sizeof proxies, MADV_WIPEONFORK); }

static uint32_t get_task_id(long id) { return fallback_get_real_id((int)id) ?: id; }

static void acquire_guard(int own_id) {
    while (!compare_exchange(&proxies.guard, 0, get_task_id(own_id)) &&
           kernel(futex, &proxies.guard, FUTEX_LOCK_PI_PRIVATE)) {
    }
}

static void release_guard(int own_id) {
    if (!compare_exchange(&proxies.guard, get_task_id(own_id), 0))
        kernel(futex, &proxies.guard, FUTEX_UNLOCK_PI_PRIVATE);
}

static struct proxy *find_proxy(const uint32_t *lock) {
    const struct proxy *end = proxies.all + load_relaxed(&proxies.used);
    for (struct proxy *proxy = proxies.all; proxy < end; proxy++)
        if (load_relaxed(&proxy->lock) == lock)
            return proxy;
    return nullptr;
}

static struct proxy *create_proxy(uint32_t *lock, long owner) {
    struct proxy *proxy = find_proxy(nullptr);
    if (!proxy && proxies.used < MAX_PROXIES)
        proxy = &proxies.all[proxies.used++];
    if (proxy)
        *proxy = (struct proxy){.lock = lock, .word = get_task_id(owner)};
    return proxy;
}

/* Takes a free lock, or fails, or returns 0 with the proxy to wait on. */
static long acquire_or_enqueue(uint32_t *lock, int own_id, struct proxy **joined) {
    for (long seen; (seen = machine_load_word(lock)) >= 0;) {
        long owner = seen & FUTEX_TID_MASK;
        struct proxy *proxy = find_proxy(lock);
        if (owner == own_id)
            return -EDEADLK;
        bool is_free = !owner && !proxy;
        if (!compare_exchange(lock, seen, seen | (is_free ? (uint32_t)own_id : FUTEX_WAITERS)))
            continue;
        if (is_free)
            return 0;
        *joined = proxy ?: create_proxy(lock, owner);
        if (!*joined)
            return -ENOMEM;
        (*joined)->waiters++;
        return 0;
    }
    return -EFAULT;
}

static void dequeue_waiter(struct proxy *proxy, int own_id, bool acquired) {
    uint32_t *lock = proxy->lock;
    if (acquired) {
        uint32_t flags = (load_relaxed(lock) | load_relaxed(&proxy->word)) & FUTEX_OWNER_DIED;
        store_seq_cst(lock, own_id | flags | FUTEX_WAITERS);
    }
    if (--proxy->waiters)
        return;
    if (acquired)
        kernel(futex, &proxy->word, FUTEX_UNLOCK_PI_PRIVATE);
    else
        compare_exchange(lock, FUTEX_WAITERS, 0); /* it was released as we gave up */
    proxy->lock = nullptr;
}

/* The kernel could not find `task`. True if it left a robust lock, which can now be acquired. */
static bool outlives_owner(struct proxy *proxy, uint32_t task) {
    if ((load_relaxed(&proxy->word) & FUTEX_TID_MASK) != task)
        return true;
    if (load_relaxed(proxy->lock) & FUTEX_TID_MASK)
        return false;
    store_seq_cst(&proxy->word, 0);
    return true;
}

long proxy_lock_acquire(uint32_t *word, int own_id, int operation, long timeout) {
    struct proxy *proxy = nullptr;
    acquire_guard(own_id);
    long result = acquire_or_enqueue(word, own_id, &proxy);
    if (proxy) {
        uint32_t task;
        store_relaxed(&proxy->is_private, operation & FUTEX_PRIVATE_FLAG);
        do {
            task = load_relaxed(&proxy->word) & FUTEX_TID_MASK;
            release_guard(own_id);
            result = kernel(futex, &proxy->word, operation | FUTEX_PRIVATE_FLAG, 0, timeout);
            acquire_guard(own_id);
        } while (result == -ESRCH && outlives_owner(proxy, task));
        dequeue_waiter(proxy, own_id, !result);
    }
    release_guard(own_id);
    return result;
}

bool proxy_lock_has_waiters(const uint32_t *word, int operation) {
    const struct proxy *proxy = word ? find_proxy(word) : nullptr;
    return proxy && load_relaxed(&proxy->is_private) == !!(operation & FUTEX_PRIVATE_FLAG);
}

long proxy_lock_release(uint32_t *word, int own_id) {
    long seen = machine_load_word(word);
    if (seen < 0 || (seen & FUTEX_TID_MASK) != own_id)
        return seen < 0 ? -EFAULT : -EPERM;
    acquire_guard(own_id);
    struct proxy *proxy = find_proxy(word);
    store_seq_cst(word, proxy ? FUTEX_WAITERS : 0);
    if (proxy)
        kernel(futex, &proxy->word, FUTEX_UNLOCK_PI_PRIVATE);
    release_guard(own_id);
    return 0;
}
