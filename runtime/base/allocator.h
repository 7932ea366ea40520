/*
 * allocator.h: the runtime's own memory, which never comes from malloc.
 *
 * A forked child inherits none of it. Functions that return memory return nullptr if there is none.
 */
#pragma once

#include "runtime/base/atomic.h"
#include "runtime/base/common.h"

/* Zeroed, aligned to a cache line, and there until the runtime becomes inactive. */
void *memory_alloc_permanent(size_t size);

/* Not zeroed. memory_free takes the size that was requested. */
void *memory_alloc(size_t size);
/* The same, with a small fixed reserve behind it, for what natively needs no address space. */
void *memory_alloc_with_reserve(size_t size);
void memory_free(void *block, size_t size);

/* Zeroes all PER_ACTIVATION state, after unmapping what memory_alloc_permanent handed out. */
void memory_release_all(void);
/* From now on a forked child inherits it all. */
void memory_share_with_children(void);
/* Zeroes that state in a forked child, which has nothing to unmap. */
void memory_reset_state(void);

/* An array whose items never move, and which takes memory only where it is used. */
constexpr int SPARSE_CHUNK = 512;

struct sparse_array {
    char **chunks;
    size_t capacity;
};

bool sparse_init(struct sparse_array *array, size_t capacity);
void *sparse_grow(struct sparse_array *array, size_t index, size_t item_size);

/* nullptr if nothing near the index has been used. */
static inline void *sparse_peek(const struct sparse_array *array, size_t index, size_t item_size) {
    if (index >= array->capacity)
        return nullptr;
    char *chunk = load_acquire(&array->chunks[index / SPARSE_CHUNK]);
    return chunk ? chunk + index % SPARSE_CHUNK * item_size : nullptr;
}

static inline void *sparse_get_or_grow(struct sparse_array *array, size_t index, size_t item_size) {
    void *item = sparse_peek(array, index, item_size);
    return likely(item) ? item : sparse_grow(array, index, item_size);
}
