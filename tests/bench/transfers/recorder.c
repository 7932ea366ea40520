/*
 * recorder.c: linked into libvtshim-transfers.so, where the compiler calls it at each memory access
 * of the runtime. It simulates one unbounded private cache for each carrier, with invalidation.
 *
 * Its own updates are not synchronized: a race loses a count, and only between carriers that are
 * running at the same instant.
 */
#include "runtime/io/poller.h"
#include "runtime/sched/pool.h"
#include "tests/bench/transfers/counts.h"

constexpr int LINE_TABLE_BITS = 20;
constexpr int CARRIER_TABLE_BITS = 12;
constexpr int READER_WORDS = 8; /* carriers share bits beyond 512 */

static struct line {
    uintptr_t key;
    const struct slot *slot; /* that it is part of */
    uint64_t readers[READER_WORDS];
    uint64_t writer_groups;
    unsigned write_count;
    uint16_t writer; /* a carrier's number; zero for none */
    uint8_t writer_group;
} lines[1 << LINE_TABLE_BITS];

static struct account {
    alignas(CACHE_LINE) uintptr_t key;
    unsigned number;
    const struct slot *last_visited;
    unsigned long access_count;
    struct transfer_counts counts;
} accounts[1 << CARRIER_TABLE_BITS];

/* Linear probing in a table of items that start with their key. nullptr if it is absent. */
static void *find_item(void *table, size_t item_size, int bits, uintptr_t key, bool insert) {
    for (size_t index = key * 0x9e3779b97f4a7c15 >> (64 - bits);;
         index = (index + 1) % (1UL << bits)) {
        uintptr_t *item = (uintptr_t *)((char *)table + index * item_size);
        if (!load_relaxed(item) && (!insert || compare_exchange(item, 0, key)))
            return insert ? item : nullptr;
        if (load_relaxed(item) == key)
            return item;
    }
}

static struct line *get_line(uintptr_t address) {
    return find_item(lines, sizeof *lines, LINE_TABLE_BITS, round_down(address, CACHE_LINE), true);
}

static struct account *find_account(const struct carrier *carrier, bool insert) {
    return find_item(accounts, sizeof *accounts, CARRIER_TABLE_BITS, (uintptr_t)carrier, insert);
}

static void register_new_records(void) {
    static const struct carrier *newest_seen;
    static unsigned carrier_count, slot_count;
    if (load_relaxed(&newest_seen) != newest_carrier &&
        exchange(&newest_seen, newest_carrier) != newest_carrier)
        carriers_for_each(carrier) {
            struct account *account = find_account(carrier, true);
            account->number = account->number ?: fetch_add(&carrier_count, 1) + 1;
        }
    if (load_relaxed(&slot_count) == slots.count)
        return;
    unsigned count = 0;
    groups_for_each(group)
        group_for_each_slot(slot, group) {
            count++;
            if (!get_line((uintptr_t)slot)->slot)
                for (size_t offset = 0; offset < offsetof(struct slot, timers.buckets);
                     offset += CACHE_LINE)
                    get_line((uintptr_t)slot + offset)->slot = slot;
        }
    store_relaxed(&slot_count, count);
}

/* Returns whether another cache had a copy. */
static bool invalidate_readers(struct line *line, unsigned word, uint64_t bit) {
    uint64_t others = 0;
    line->readers[word] &= ~bit;
    for (int i = 0; i < READER_WORDS; i++) {
        others |= line->readers[i];
        line->readers[i] = 0;
    }
    return others;
}

static void record_access(uintptr_t address, bool is_write) {
    /* Outside the runtime the register holds the program's value, which has no account. */
    const struct carrier *self = carrier_self();
    register_new_records();
    struct account *account = self ? find_account(self, false) : nullptr;
    if (!account || !self->sched.slot || self->sched.role == CARRIER_MONITOR)
        return;
    struct line *line = get_line(address);
    unsigned group = carrier_get_group(self)->index;
    unsigned word = account->number / 64 % READER_WORDS;
    uint64_t bit = 1UL << account->number % 64;
    bool is_miss = line->writer && !(line->readers[word] & bit);
    bool is_shared = is_write && invalidate_readers(line, word, bit);
    line->readers[word] |= bit;
    account->access_count++;
    account->counts.transfers += is_miss || is_shared;
    account->counts.group_transfers += is_miss && line->writer_group != group;
    if (is_write) {
        line->writer = account->number;
        line->writer_group = group;
        line->writer_groups |= 1UL << group;
        line->write_count += is_miss || is_shared;
    }
    if (line->slot && line->slot != account->last_visited) {
        account->last_visited = line->slot;
        account->counts.slot_visits += line->slot != self->sched.slot;
    }
}

void vtshim_take_transfer_counts(struct transfer_counts *total) {
    *total = (struct transfer_counts){};
    for (struct account *account = accounts; account < accounts + ARRAY_LENGTH(accounts);
         account++) {
        total->transfers += exchange(&account->counts.transfers, 0);
        total->group_transfers += exchange(&account->counts.group_transfers, 0);
        total->slot_visits += exchange(&account->counts.slot_visits, 0);
        total->active_carriers += exchange(&account->access_count, 0) > 0;
    }
    for (struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++) {
        if (!line->key)
            continue;
        unsigned group_count = __builtin_popcountl(exchange(&line->writer_groups, 0));
        unsigned long write_count = exchange(&line->write_count, 0);
        if (group_count > 1 && 2 * group_count >= slots.group_count)
            total->max_line_writes =
                MAX(total->max_line_writes, write_count / MAX(total->active_carriers, 1));
    }
}

/*
 * With more carriers than CPUs, every carrier looks stuck to the monitor. On the machine that is
 * simulated none would, so the linker's --wrap keeps the monitor from compensating.
 */
typeof(pool_release_slot) __real_pool_release_slot, __wrap_pool_release_slot;

bool __wrap_pool_release_slot(struct slot *slot, struct carrier *owner) {
    return carrier_self() == owner && __real_pool_release_slot(slot, owner);
}

void __wrap_surge_begin(struct slot_group *) {}

typeof(poller_poll) __real_poller_poll, __wrap_poller_poll;

bool __wrap_poller_poll(struct carrier *self, unsigned index, nanos timeout, struct batch *woken) {
    return self->sched.role != CARRIER_MONITOR && __real_poller_poll(self, index, timeout, woken);
}

/* What -fsanitize=kernel-address calls. */
#define DEFINE_HOOKS(size)                                                                 \
    void __asan_load##size##_noabort(uintptr_t address) { record_access(address, false); } \
    void __asan_store##size##_noabort(uintptr_t address) { record_access(address, true); }
DEFINE_HOOKS(1)
DEFINE_HOOKS(2)
DEFINE_HOOKS(4)
DEFINE_HOOKS(8)
DEFINE_HOOKS(16)
DEFINE_HOOKS(N)

void __asan_handle_no_return(void) {}
