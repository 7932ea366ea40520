#include "runtime/base/allocator.h"

#include "runtime/base/kernel.h"
#include "runtime/base/lock.h"

#include <sys/mman.h>

constexpr int REGION_SIZE = 256 << 10;
constexpr int SIZE_CLASSES = 64;

/* Heads each mapping. */
struct region {
    struct region *next;
    size_t size;
} __attribute__((aligned(CACHE_LINE)));

static PER_ACTIVATION struct {
    struct lock lock;
    struct region *regions;
    bool inheritable;
    char *unused;
    size_t unused_size;
    void *free_blocks[SIZE_CLASSES]; /* by power of two, linked through their first word */
} heap;

static char *map_region(size_t usable) {
    size_t size = round_up(sizeof(struct region) + usable, PAGE);
    long address = kernel(mmap, 0, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_error(address))
        return nullptr;
    if (!heap.inheritable)
        kernel(madvise, address, size, MADV_DONTFORK);
    struct region *region = (struct region *)address;
    *region = (struct region){heap.regions, size};
    heap.regions = region;
    return (char *)(region + 1);
}

static void *allocate_from_region(size_t size) {
    size = round_up(size, CACHE_LINE);
    if (size > REGION_SIZE / 4)
        return map_region(size);
    if (size > heap.unused_size) {
        char *fresh = map_region(REGION_SIZE);
        if (!fresh)
            return nullptr;
        heap.unused = fresh;
        heap.unused_size = REGION_SIZE;
    }
    heap.unused += size;
    heap.unused_size -= size;
    return heap.unused - size;
}

void *memory_alloc_permanent(size_t size) {
    lock_acquire(&heap.lock);
    void *block = allocate_from_region(size);
    lock_release(&heap.lock);
    return block;
}

static int get_size_class(size_t size) { return 64 - __builtin_clzl(MAX(size, CACHE_LINE) - 1); }

void *memory_alloc(size_t size) {
    int class = get_size_class(size);
    lock_acquire(&heap.lock);
    void **block = heap.free_blocks[class];
    if (block)
        heap.free_blocks[class] = *block;
    else
        block = allocate_from_region(1UL << class);
    lock_release(&heap.lock);
    return block;
}

COLD static void *allocate_from_reserve(size_t size) {
    static char reserve[REGION_SIZE] __attribute__((aligned(CACHE_LINE)));
    static PER_ACTIVATION size_t used;
    size = 1UL << get_size_class(size);
    size_t end = fetch_add(&used, size) + size;
    return end <= sizeof reserve ? reserve + end - size : nullptr;
}

void *memory_alloc_with_reserve(size_t size) {
    return memory_alloc(size) ?: allocate_from_reserve(size);
}

void memory_free(void *block, size_t size) {
    if (!block)
        return;
    lock_acquire(&heap.lock);
    *(void **)block = heap.free_blocks[get_size_class(size)];
    heap.free_blocks[get_size_class(size)] = block;
    lock_release(&heap.lock);
}

void memory_reset_state(void) {
    /* The linker names the ends of a section. */
    extern char __start_per_activation[], __stop_per_activation[]; /* NOLINT */
    __builtin_memset(__start_per_activation, 0, __stop_per_activation - __start_per_activation);
}

void memory_release_all(void) {
    for (struct region *region = heap.regions, *next; region; region = next) {
        next = region->next;
        kernel(munmap, region, region->size);
    }
    memory_reset_state();
}

/* With the regions that follow it in the address space. */
static size_t get_contiguous_size(const struct region *first) {
    size_t size = first->size;
    for (const struct region *region = heap.regions; region;) {
        bool is_adjacent = (const char *)region == (const char *)first + size;
        size += is_adjacent ? region->size : 0;
        region = is_adjacent ? heap.regions : region->next;
    }
    return size;
}

void memory_share_with_children(void) {
    /* The kernel merges adjacent regions, and cannot split them at vm.max_map_count. */
    for (struct region *region = heap.regions; region; region = region->next)
        if (kernel(madvise, region, region->size, MADV_DOFORK))
            kernel(madvise, region, get_contiguous_size(region), MADV_DOFORK);

    heap.inheritable = true;
}

bool sparse_init(struct sparse_array *array, size_t capacity) {
    array->chunks = memory_alloc_permanent(capacity / SPARSE_CHUNK * sizeof *array->chunks);
    array->capacity = array->chunks ? capacity : 0;
    return array->chunks;
}

void *sparse_grow(struct sparse_array *array, size_t index, size_t item_size) {
    if (index >= array->capacity)
        return nullptr;
    char **chunk = &array->chunks[index / SPARSE_CHUNK];
    lock_acquire(&heap.lock);
    if (!*chunk)
        store_release(chunk, allocate_from_region(SPARSE_CHUNK * item_size));
    lock_release(&heap.lock);
    return sparse_peek(array, index, item_size);
}
