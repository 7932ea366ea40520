#include "runtime/memory/page_map.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"

#include <sys/mman.h>

constexpr struct range ADDRESS_SPACE = {0, 1UL << PAGE_MAP_ADDRESS_BITS};
constexpr size_t NODE_SIZE = PAGE_MAP_FANOUT * sizeof(uintptr_t);

static uintptr_t *allocate_node(void) {
    if (runtime_mode != MODE_FALLBACK)
        return memory_alloc_permanent(NODE_SIZE);
    /* After a fallback, a fork or a signal handler may interrupt the allocator's lock holder. */
    long page =
        kernel(mmap, 0, NODE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return is_error(page) ? nullptr : (uintptr_t *)page;
}

/* Replaces `value` in *entry with an equivalent node, unless another thread does so first. */
static bool split_entry(uintptr_t *entry, uintptr_t value) {
    uintptr_t *children = allocate_node();
    if (!children)
        return false;
    for (size_t i = 0; i < PAGE_MAP_FANOUT; i++)
        children[i] = value;
    compare_exchange(entry, value, (uintptr_t)children + PAGE_MAP_NODE_TAG);
    return true;
}

/* The largest entry that contains `address` and is not a node. *extent gets the range it covers. */
static uintptr_t *find_leaf(const struct page_map *map, uintptr_t address, uintptr_t *value,
                            struct range *extent) {
    uintptr_t *entry = (uintptr_t *)&map->root;
    uintptr_t size = ADDRESS_SPACE.end;
    while ((*value = load_acquire(entry)) & PAGE_MAP_NODE_TAG) {
        size /= PAGE_MAP_FANOUT;
        entry =
            &page_map_get_children(*value)[address >> __builtin_ctzl(size) & (PAGE_MAP_FANOUT - 1)];
    }
    *extent = (struct range){round_down(address, size), round_down(address, size) + size};
    return entry;
}

static struct range round_to_pages(struct range range) {
    if (range.start >= range.end)
        return (struct range){};
    return (struct range){round_down(range.start, PAGE),
                          round_up(MIN(range.end, ADDRESS_SPACE.end), PAGE)};
}

uintptr_t page_map_find(const struct page_map *map, struct range range) {
    uintptr_t value = 0;
    struct range extent;
    for (range = round_to_pages(range); range.start < range.end && !value; range.start = extent.end)
        find_leaf(map, range.start, &value, &extent);
    return value;
}

bool page_map_set(struct page_map *map, struct range range, uintptr_t value) {
    for (range = round_to_pages(range); range.start < range.end;) {
        uintptr_t previous;
        struct range extent;
        uintptr_t *entry = find_leaf(map, range.start, &previous, &extent);
        bool is_covered = extent.start == range.start && extent.end <= range.end;
        if (previous == value || (is_covered && compare_exchange(entry, previous, value)))
            range.start = extent.end;
        else if (!is_covered && !split_entry(entry, previous))
            return false;
    }
    return true;
}
