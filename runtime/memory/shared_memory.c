#include "runtime/memory/shared_memory.h"

#include "runtime/memory/page_map.h"

constexpr uintptr_t SHARED_PAGE = 2;

static PER_ACTIVATION struct page_map shared_pages;
static PER_ACTIVATION bool all_are_shared;

void shared_memory_assume_all(void) { store_relaxed(&all_are_shared, true); }

void shared_memory_record(uintptr_t start, size_t size, bool is_shared) {
    struct range range = {start, start + size};
    if (!page_map_set(&shared_pages, range, is_shared ? SHARED_PAGE : 0) && is_shared)
        shared_memory_assume_all();
}

bool is_shared_memory(const void *address) {
    return (uintptr_t)address >= TRACKED_ADDRESS_LIMIT || load_relaxed(&all_are_shared) ||
           page_map_get(&shared_pages, (uintptr_t)address);
}
