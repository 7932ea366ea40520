#include "runtime/sched/registry.h"

#include "runtime/base/allocator.h"
#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/sched/callbacks.h"

constexpr int INDEX_MASK = FIRST_VIRTUAL_ID - 1;
constexpr unsigned CACHED_PER_CARRIER = 128;
/* A record that has used its generations queues behind this many, so that ids recur no sooner than
 * the kernel's do. */
constexpr unsigned QUARANTINE_LENGTH = 512;
constexpr unsigned MEMORY_PER_THREAD = 20 << 10;
constexpr unsigned BLOCK_STRIDE =
    5063; /* coprime with ID_BLOCK_COUNT, and near its golden section */

static PER_ACTIVATION struct {
    struct sparse_array records;
    uint16_t *block_ordinals; /* for each block: n if it was the nth to be leased, or 0 */
    unsigned limit;
    struct lock lock; /* guards the rest */
    unsigned size;
    unsigned block_count;
    int last_block;
    struct batch free;
} registry;

static struct thread *get_record(unsigned index) {
    return sparse_peek(&registry.records, index, sizeof(struct thread));
}

static bool reserve_id(void) {
    if (registry.size < registry.block_count * ID_BLOCK_SIZE)
        return true;
    int block = sched_callbacks.lease_id_block((registry.last_block + 1) % ID_BLOCK_COUNT);
    if (block < 0)
        return false;
    registry.last_block = block;
    store_release(&registry.block_ordinals[block], ++registry.block_count);
    return true;
}

bool registry_reserve_id(void) {
    lock_acquire(&registry.lock);
    bool reserved = reserve_id();
    lock_release(&registry.lock);
    return reserved;
}

bool registry_has_block(int block) { return load_relaxed(&registry.block_ordinals[block]); }

static struct thread *create_record(void) {
    struct thread *thread = sparse_get_or_grow(&registry.records, registry.size, sizeof *thread);
    if (thread) {
        thread->id = registry.last_block * ID_BLOCK_SIZE + (int)registry.size % ID_BLOCK_SIZE;
        store_release(&registry.size, registry.size + 1);
        /* Once stacks have taken all address space, these make up for those in others' caches. */
        sparse_get_or_grow(&registry.records, registry.size + QUARANTINE_LENGTH, sizeof *thread);
    }
    return thread;
}

struct thread *registry_start(void) {
    registry.limit = (uint64_t)settings.max_threads
                         ?: MIN(platform.memory_limit / MEMORY_PER_THREAD, MAX_THREADS);
    /* Consecutive processes start far apart, so that an id does not recur as soon as it is free. */
    registry.last_block = (int)((unsigned)process_id * BLOCK_STRIDE % ID_BLOCK_COUNT);
    registry.block_ordinals =
        memory_alloc_permanent(ID_BLOCK_COUNT * sizeof *registry.block_ordinals);
    bool has_tables = registry.block_ordinals && sparse_init(&registry.records, FIRST_VIRTUAL_ID);
    struct thread *main = has_tables ? create_record() : nullptr;
    if (main) {
        main->id = process_id;
        add_single_writer(&carrier_self()->sched.threads_started, 1);
    }
    return main;
}

COLD static struct thread *refill_cache(struct batch *cache) {
    lock_acquire(&registry.lock);
    while (registry.free.count > QUARANTINE_LENGTH && cache->count < CACHED_PER_CARRIER / 2)
        batch_push(cache, batch_pop(&registry.free));
    struct thread *thread = batch_pop(cache);
    if (!thread && reserve_id())
        thread = create_record();
    thread = thread ?: batch_pop(&registry.free);
    lock_release(&registry.lock);
    return thread;
}

struct thread *registry_allocate(void) {
    struct carrier *carrier = carrier_self();
    if (unlikely(registry_get_size() >= registry.limit) && count_live_threads() >= registry.limit)
        return nullptr;
    struct thread *thread =
        batch_pop(&carrier->sched.free_threads) ?: refill_cache(&carrier->sched.free_threads);
    if (!thread)
        return nullptr;
    int id = thread->id + FIRST_VIRTUAL_ID;
    store_relaxed(&thread->id, id < ID_LIMIT ? id : FIRST_VIRTUAL_ID + (id & INDEX_MASK));
    thread_set_state(thread, NEW);
    add_single_writer(&carrier->sched.threads_started, 1);
    return thread;
}

void registry_free(struct thread *thread) {
    struct carrier *carrier = carrier_self();
    struct batch *cache = &carrier->sched.free_threads;
    if (!is_virtual_id(thread->id))
        return;
    add_single_writer(&carrier->sched.threads_ended, 1);

    struct batch evicted = {};
    batch_push(is_virtual_id(thread->id + FIRST_VIRTUAL_ID) ? cache : &evicted, thread);
    if (unlikely(cache->count > CACHED_PER_CARRIER))
        while (cache->count > CACHED_PER_CARRIER / 2)
            batch_push(&evicted, batch_pop(cache));
    if (unlikely(evicted.first)) {
        lock_acquire(&registry.lock);
        batch_append(&registry.free, &evicted);
        lock_release(&registry.lock);
    }
}

struct thread *get_main_thread(void) { return get_record(0); }

/* Main's for any id outside the leased blocks. */
static unsigned get_record_index(int id) {
    unsigned ordinal =
        is_virtual_id(id)
            ? load_acquire(&registry.block_ordinals[(id & INDEX_MASK) / ID_BLOCK_SIZE])
            : 0;
    return ordinal ? (ordinal - 1) * ID_BLOCK_SIZE + id % ID_BLOCK_SIZE : 0;
}

struct thread *thread_find_by_id(int id) {
    struct thread *thread = registry_get_size() ? get_record(get_record_index(id)) : nullptr;
    return thread && load_acquire(&thread->alive) && load_relaxed(&thread->id) == id ? thread
                                                                                     : nullptr;
}

struct thread *thread_lock_by_id(int id) {
    struct thread *thread = thread_find_by_id(id);
    if (!thread)
        return nullptr;
    lock_acquire(&thread->lock);
    if (thread == thread_find_by_id(id))
        return thread;
    lock_release(&thread->lock);
    return nullptr;
}

uint64_t count_started_threads(void) {
    uint64_t started = 0;
    carriers_for_each(carrier)
        started += load_acquire(&carrier->sched.threads_started);
    return started;
}

NOINLINE unsigned count_listed_threads(void) {
    /* Ends first, so that a race can only make the count too high. */
    uint64_t ended = 0;
    carriers_for_each(carrier)
        ended += load_acquire(&carrier->sched.threads_ended);
    return count_started_threads() - ended;
}

unsigned count_live_threads(void) {
    return count_listed_threads() - !load_acquire(&get_main_thread()->alive);
}

unsigned registry_get_size(void) { return load_acquire(&registry.size); }

const struct sparse_array *registry_get_records(void) { return &registry.records; }

struct thread *registry_next(unsigned *index) {
    while (*index < registry_get_size()) {
        struct thread *thread = get_record((*index)++);
        if (thread && load_seq_cst(&thread->alive))
            return thread;
    }
    return nullptr;
}
