#include "runtime/memory/stack.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

#include "runtime/memory/slab.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/pool.h"

constexpr size_t MAX_RELEASES_PER_PASS = 512;
constexpr unsigned MAX_STEAL_ATTEMPTS = 4;
constexpr nanos RESIDENCY_TIME = 500 * MILLISECOND;
constexpr nanos DISCARD_INTERVAL = MILLISECOND;

struct stack_cache {
    struct lock lock;
    unsigned victim_index; /* the cache that it steals from next */
    nanos next_discard_at;
    size_t used_size; /* allocated less freed here, so only the sum over all caches has meaning */
    struct list resident[SIZE_CLASS_COUNT]; /* oldest first */
} __attribute__((aligned(CACHE_LINE)));

static PER_ACTIVATION struct {
    struct stack_cache *caches;
    unsigned cache_count;
    bool enabled;
    bool maintenance_requested;
    /* The largest sizes seen above a new thread's thread pointer, and above its stack pointer. */
    size_t control_block_size, reserved_size;
} stacks;

#define caches_for_each(each)                                                                 \
    for (struct stack_cache *each = stacks.caches; each < stacks.caches + stacks.cache_count; \
         each++)

void stacks_start(void) {
    unsigned count = pool.parallelism;
    if (!stacks.caches) {
        stacks.caches = memory_alloc_permanent(count * sizeof *stacks.caches);
        stacks.cache_count = stacks.caches ? count : 0;
    }
    store_relaxed(&stacks.enabled, stacks.caches && slabs_are_possible());
}

static struct stack_cache *get_own_cache(void) {
    unsigned index = carrier_self()->sched.slot->index;
    return &stacks.caches[likely(index < stacks.cache_count) ? index : index % stacks.cache_count];
}

static struct stack_cache *lock_own_cache(void) {
    struct stack_cache *cache = get_own_cache();
    lock_acquire(&cache->lock);
    return cache;
}

static void request_maintenance(void) {
    if (unlikely(!load_seq_cst(&stacks.maintenance_requested)) &&
        !exchange(&stacks.maintenance_requested, true))
        monitor_notify();
}

/* The guard stays for now, because glibc usually requests the same one next. */
static uintptr_t hand_over_stack(struct stack_cache *locked, struct stack *stack,
                                 bool is_accessible) {
    stack->in_use = true;
    add_single_writer(&locked->used_size, stack->size);
    stack->pending_protection = is_accessible ? PENDING_READ_WRITE : PENDING_NO_ACCESS;
    /* glibc initializes the TLS before clone, and in a small stack that may reach the guard. */
    size_t reserved_size = load_relaxed(&stacks.reserved_size) ?: stack->size;
    size_t guard_size = load_relaxed(&stack->guard.size);
    if (is_accessible && guard_size && unlikely(reserved_size + guard_size > stack->size))
        slab_apply_pending_protection(stack);
    return stack->base;
}

static uintptr_t reuse_stack(struct stack_cache *cache, size_t size, bool is_accessible) {
    uintptr_t base = 0;
    lock_acquire(&cache->lock);
    int size_class = slab_get_size_class(size);
    if (size_class != NO_SIZE_CLASS && cache->resident[size_class].last) {
        struct stack *stack = CONTAINER_OF(cache->resident[size_class].last, struct stack, link);
        list_remove(&cache->resident[size_class], &stack->link);
        base = hand_over_stack(cache, stack, is_accessible);
        /* glibc expects the control block of a new mapping to be zero. */
        size_t dirty_size = MIN(load_relaxed(&stacks.control_block_size) ?: PAGE,
                                size - load_relaxed(&stack->guard.size));
        __builtin_memset((char *)base + size - dirty_size, 0, dirty_size);
    }
    lock_release(&cache->lock);
    return base;
}

/* Threads are often created on one slot and joined on another, so a victim with stacks is kept. */
COLD static uintptr_t steal_stack(struct stack_cache *own, size_t size, bool is_accessible) {
    for (unsigned i = 0; i < MIN(MAX_STEAL_ATTEMPTS, stacks.cache_count); i++) {
        unsigned index = load_relaxed(&own->victim_index);
        uintptr_t base = reuse_stack(&stacks.caches[index], size, is_accessible);
        if (base)
            return base;
        store_relaxed(&own->victim_index, (index + 1) % stacks.cache_count);
    }
    return 0;
}

COLD static uintptr_t allocate_from_slab(size_t size, bool is_accessible) {
    struct stack_cache *cache = lock_own_cache();
    struct stack *stack = load_relaxed(&stacks.enabled) ? slab_allocate_stack(size) : nullptr;
    uintptr_t base = stack ? hand_over_stack(cache, stack, is_accessible) : 0;
    lock_release(&cache->lock);
    return base;
}

uintptr_t stack_allocate(size_t size, bool is_accessible) {
    constexpr size_t MAX_STACK_SIZE = 1UL << 40; /* so that a slab's size cannot overflow */
    if (!load_relaxed(&stacks.enabled) || !size || size % PAGE || size > MAX_STACK_SIZE)
        return 0;
    struct stack_cache *cache = get_own_cache();
    return reuse_stack(cache, size, is_accessible)
               ?: steal_stack(cache, size, is_accessible) ?: allocate_from_slab(size, is_accessible);
}

/* The range is the stack's guard if `kind` is GUARD_MARKER, and otherwise the rest of the stack. */
static bool serve_guard_request(uintptr_t start, size_t size, enum guard_kind kind) {
    if (!slabs_exist() || !size || (start | size) % PAGE)
        return false;
    struct stack_cache *cache = lock_own_cache();
    struct stack *stack = slab_find_stack(start);
    size_t guard_size = 0;
    if (stack && kind == GUARD_MARKER && stack->pending_protection == PENDING_READ_WRITE)
        guard_size = start == stack->base && size < stack->size ? size : 0;
    else if (stack && kind == GUARD_PROTECTION && stack->pending_protection == PENDING_NO_ACCESS)
        guard_size = start + size == stack->base + stack->size ? start - stack->base : 0;
    bool is_served = guard_size && !slab_set_guard(stack, (struct guard){guard_size, kind});
    lock_release(&cache->lock);
    return is_served;
}

bool stack_make_accessible(uintptr_t start, size_t size) {
    return serve_guard_request(start, size, GUARD_PROTECTION);
}

bool stack_install_marker(uintptr_t start, size_t size) {
    return serve_guard_request(start, size, GUARD_MARKER);
}

static void raise_to(size_t *maximum, size_t value) {
    for (size_t seen; unlikely((seen = load_relaxed(maximum)) < value);)
        compare_exchange(maximum, seen, value);
}

void stack_attach_thread(struct thread *thread, uintptr_t thread_pointer, uintptr_t stack_pointer) {
    struct stack *stack = slab_find_stack(thread_pointer);
    /* The program may supply a part of one thread's stack as the stack of another. */
    if (stack && (stack->has_thread || stack_pointer - stack->base > stack->size))
        stack = nullptr;
    thread->memory = (struct thread_memory){.stack = stack};
    if (!stack)
        return;
    stack->has_thread = true;
    slab_cancel_discard(stack);
    if (stack->pending_protection != PENDING_NOTHING && load_relaxed(&stack->guard.size))
        slab_apply_pending_protection(stack);
    else
        stack->pending_protection = PENDING_NOTHING;
    raise_to(&stacks.control_block_size, stack->base + stack->size - thread_pointer);
    raise_to(&stacks.reserved_size, stack->base + stack->size - stack_pointer);
}

bool thread_stack_contains(const struct thread *thread, uintptr_t address) {
    const struct stack *stack = thread->memory.stack;
    return stack ? address - stack->base < stack->size
                 : range_contains(platform.main_stack, address);
}

/* Samples one page. A wrong answer only changes when the pages are released. */
static bool was_used_deeply(const struct stack *stack, size_t unused_size) {
    constexpr size_t SAMPLE_DEPTH = 64 << 10;
    if (unused_size < SAMPLE_DEPTH + load_relaxed(&stack->guard.size))
        return false;
    const uint64_t *page = (const uint64_t *)(stack->base + unused_size - SAMPLE_DEPTH);
    uint64_t bits = 0;
    for (size_t i = 0; i < PAGE / sizeof *page; i++)
        bits |= page[i];
    return bits;
}

/*
 * The call costs more than the rest of a short thread, and usually releases nothing. So a slot
 * makes it once in DISCARD_INTERVAL, and at every exit while its threads use deep stacks.
 */
bool stack_defer_discard(struct thread *self, uintptr_t start, size_t size, nanos now) {
    struct stack *stack = self->memory.stack;
    if (!stack || stack->altered || start != stack->base || size > stack->size || size % PAGE)
        return false;
    struct stack_cache *cache = get_own_cache();
    if (likely(now < load_relaxed(&cache->next_discard_at))) {
        self->memory.discard_size = size;
        return true;
    }
    if (!was_used_deeply(stack, size))
        store_relaxed(&cache->next_discard_at, now + DISCARD_INTERVAL);
    return false;
}

/* Until now the thread may have used the pages that it asked to discard. */
void stack_detach_thread(struct thread *self) {
    struct stack *stack = self->memory.stack;
    if (!stack)
        return;
    stack->has_thread = false;
    if (self->memory.discard_size) {
        slab_defer_discard(stack, self->memory.discard_size);
        request_maintenance();
    }
}

bool stack_free(uintptr_t start, size_t size, nanos now) {
    if (!slab_find_stack(start))
        return false;
    struct stack_cache *cache = lock_own_cache();
    struct stack *stack = slab_find_stack(start);
    bool is_stack = stack && stack->in_use && start == stack->base && size == stack->size;
    if (is_stack) {
        stack->in_use = false;
        stack->pending_protection = PENDING_NOTHING;
        stack->freed_at = now;
        add_single_writer(&cache->used_size, -size);
        if (unlikely(stack->altered))
            slab_release_stack(stack);
        else
            list_append(&cache->resident[stack->size_class], &stack->link);
    }
    lock_release(&cache->lock);
    if (is_stack)
        request_maintenance();
    return is_stack;
}

struct release_pass {
    nanos freed_before;
    size_t max_count; /* for each list */
    nanos oldest_remaining;
    bool has_unmapped;
};

static void release_list(struct stack_cache *cache, struct list *resident,
                         struct release_pass *pass) {
    for (size_t count = 0;; count++) {
        lock_acquire(&cache->lock);
        struct stack *stack = LIST_ITEM(resident->first, struct stack);
        if (!stack || stack->freed_at > pass->freed_before || count == pass->max_count) {
            pass->oldest_remaining = MIN(pass->oldest_remaining, stack ? stack->freed_at : NEVER);
            lock_release(&cache->lock);
            return;
        }
        list_remove(resident, &stack->link);
        pass->has_unmapped |= slab_release_stack(stack);
        lock_release(&cache->lock);
    }
}

static struct release_pass release_cached_stacks(nanos freed_before, size_t max_count) {
    struct release_pass pass = {freed_before, max_count, NEVER, false};
    caches_for_each(cache)
        for (int size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++)
            release_list(cache, &cache->resident[size_class], &pass);
    return pass;
}

nanos stacks_run_maintenance(nanos now) {
    static PER_ACTIVATION nanos due; /* 0 if no pass is scheduled */
    if (!due && load_seq_cst(&stacks.maintenance_requested))
        due = now + RESIDENCY_TIME;
    if (!due || now < due)
        return due ?: NEVER;
    store_seq_cst(&stacks.maintenance_requested, false);
    struct release_pass pass = release_cached_stacks(now - RESIDENCY_TIME, MAX_RELEASES_PER_PASS);
    nanos next = slabs_run_discards(MAX_RELEASES_PER_PASS)
                     ? nanos_add(pass.oldest_remaining, RESIDENCY_TIME)
                     : now;
    due = next == NEVER ? 0 : next;
    if (due)
        store_seq_cst(&stacks.maintenance_requested, true);
    return next;
}

bool stacks_release_free(void) {
    return slabs_exist() && release_cached_stacks(NEVER, SIZE_MAX).has_unmapped;
}

void stacks_dissolve(void) {
    caches_for_each(cache)
        lock_acquire(&cache->lock);
    store_relaxed(&stacks.enabled, false);
    slabs_dissolve();
    caches_for_each(cache) {
        __builtin_memset(cache->resident, 0, sizeof cache->resident);
        store_relaxed(&cache->used_size, 0);
        lock_release(&cache->lock);
    }
}

size_t stacks_get_used_size(void) {
    size_t sum = 0;
    caches_for_each(cache)
        sum += load_relaxed(&cache->used_size);
    return sum;
}
