/*
 * page_map.h: a value for each page of the address space, in a lock-free radix tree.
 *
 * An entry is either a node or the value of every page below it, so the cost of an operation
 * depends on neither the size of its range nor the number of other ranges. Nodes are never freed.
 * Concurrent updates must be to disjoint ranges.
 */
#pragma once

#include "runtime/base/atomic.h"
#include "runtime/base/range.h"

constexpr int PAGE_MAP_ADDRESS_BITS = 48;
constexpr int PAGE_MAP_INDEX_BITS = 6;
constexpr uintptr_t PAGE_MAP_FANOUT = 1 << PAGE_MAP_INDEX_BITS;
constexpr uintptr_t PAGE_MAP_NODE_TAG = 1; /* values are even */

/* In a zeroed map, every page has the value 0. */
struct page_map {
    uintptr_t root;
};

static inline uintptr_t *page_map_get_children(uintptr_t entry) {
    return (uintptr_t *)(entry - PAGE_MAP_NODE_TAG);
}

static inline uintptr_t page_map_get(const struct page_map *map, uintptr_t address) {
    uintptr_t entry = address >> PAGE_MAP_ADDRESS_BITS ? 0 : load_acquire(&map->root);
    for (int shift = PAGE_MAP_ADDRESS_BITS; entry & PAGE_MAP_NODE_TAG;) {
        shift -= PAGE_MAP_INDEX_BITS;
        entry = load_acquire(&page_map_get_children(entry)[(address >> shift) % PAGE_MAP_FANOUT]);
    }
    return entry;
}

/* The value of the lowest page that `range` overlaps and whose value is not 0, or else 0. */
uintptr_t page_map_find(const struct page_map *map, struct range range);

/* Sets every page that `range` overlaps. Without memory it sets only some, and returns false. */
bool page_map_set(struct page_map *map, struct range range, uintptr_t value);
