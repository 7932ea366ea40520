#include "runtime/memory/slab.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/settings.h"
#include "runtime/memory/page_map.h"
#include "runtime/memory/shared_memory.h"

#include <sys/mman.h>

constexpr size_t MAX_STACKS_PER_SLAB = 1024;
/* A new slab adds an eighth to its class, so that little address space is unused. */
constexpr size_t GROWTH_DIVISOR = 8;

struct slab {
    struct link link;
    struct range range;
    size_t stack_size;
    unsigned stack_count, released_count;
    bool has_deferred_discards;
    struct stack stacks[];
};

static PER_ACTIVATION struct {
    struct page_map slab_by_page;
    size_t class_sizes[SIZE_CLASS_COUNT];
    bool substitutes_guards;

    alignas(CACHE_LINE) struct lock lock;
    struct list all;
    size_t stack_count;
    struct size_class {
        size_t stack_count;
        struct list released;
    } classes[SIZE_CLASS_COUNT];
} slabs;

#define stacks_for_each(each, slab) \
    for (struct stack *each = (slab)->stacks; each < (slab)->stacks + (slab)->stack_count; each++)

static long map_stacks(uintptr_t address, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | (address ? MAP_FIXED : 0);
    long base = kernel(mmap, address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (!is_error(base))
        kernel(madvise, base, size, MADV_NOHUGEPAGE); /* MAP_STACK implies it from Linux 6.7 */
    return base;
}

bool slabs_are_possible(void) {
    long page = kernel(mmap, 0, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_error(page))
        return false;
    bool is_locked = kernel(madvise, page, PAGE, MADV_DONTNEED);
    kernel(munmap, page, PAGE);
    return !is_locked;
}

bool slabs_exist(void) { return load_relaxed(&slabs.stack_count); }

int slab_get_size_class(size_t size) {
    for (int i = 0; i < SIZE_CLASS_COUNT; i++)
        if (load_relaxed(&slabs.class_sizes[i]) == size)
            return i;
    return NO_SIZE_CLASS;
}

struct stack *slab_find_stack(uintptr_t address) {
    struct slab *slab = (struct slab *)page_map_get(&slabs.slab_by_page, address);
    return slab ? &slab->stacks[(address - slab->range.start) / slab->stack_size] : nullptr;
}

static size_t get_record_size(unsigned stack_count) {
    return sizeof(struct slab) + stack_count * sizeof(struct stack);
}

static void add_slab(int size_class) {
    struct size_class *class = &slabs.classes[size_class];
    size_t stack_size = slabs.class_sizes[size_class];
    unsigned count = MIN(class->stack_count / GROWTH_DIVISOR + 1, MAX_STACKS_PER_SLAB);
    size_t size = count * stack_size;
    struct slab *slab = memory_alloc(get_record_size(count));
    long base = slab ? map_stacks(0, size) : -ENOMEM;
    struct range range = {base, base + size};
    if (is_error(base) || !page_map_set(&slabs.slab_by_page, range, (uintptr_t)slab)) {
        if (!is_error(base)) {
            page_map_set(&slabs.slab_by_page, range, 0);
            kernel(munmap, base, size);
        }
        memory_free(slab, get_record_size(count));
        return;
    }
    shared_memory_record(base, size, false);
    /* The kernel merges the parts of a mapping again only if it had a page before it was split. */
    ((volatile char *)range.end)[-1] = 0;
    *slab = (struct slab){
        .range = range, .stack_size = stack_size, .stack_count = count, .released_count = count};
    stacks_for_each(stack, slab) {
        *stack = (struct stack){.slab = slab,
                                .base = base + (stack - slab->stacks) * stack_size,
                                .size = stack_size,
                                .size_class = size_class};
        list_append(&class->released, &stack->link);
    }
    list_append(&slabs.all, &slab->link);
    class->stack_count += count;
    add_single_writer(&slabs.stack_count, count);
}

/* Call before its pages are unmapped, after which another thread may map them. */
static void unlink_slab(struct slab *slab) {
    page_map_set(&slabs.slab_by_page, slab->range, 0);
    list_remove(&slabs.all, &slab->link);
    slabs.classes[slab->stacks->size_class].stack_count -= slab->stack_count;
    add_single_writer(&slabs.stack_count, -(size_t)slab->stack_count);
    if (slabs.stack_count < MAX_PROTECTED_GUARDS / 2)
        store_relaxed(&slabs.substitutes_guards, false);
}

static void remove_slab(struct slab *slab) {
    unlink_slab(slab);
    stacks_for_each(stack, slab) {
        list_remove(&slabs.classes[stack->size_class].released, &stack->link);
        guard_forget(&stack->guard);
    }
    kernel(munmap, slab->range.start, slab->range.end - slab->range.start);
    memory_free(slab, get_record_size(slab->stack_count));
}

/* A class without stacks may be given another size. */
static int assign_size_class(size_t size) {
    int size_class = slab_get_size_class(size);
    for (int i = 0; i < SIZE_CLASS_COUNT && size_class == NO_SIZE_CLASS; i++)
        if (!slabs.classes[i].stack_count) {
            store_relaxed(&slabs.class_sizes[i], size);
            size_class = i;
        }
    return size_class;
}

struct stack *slab_allocate_stack(size_t size) {
    struct stack *stack = nullptr;
    lock_acquire(&slabs.lock);
    int size_class = assign_size_class(size);
    if (size_class != NO_SIZE_CLASS) {
        struct list *released = &slabs.classes[size_class].released;
        if (!released->last)
            add_slab(size_class);
        stack = LIST_ITEM(released->last, struct stack);
        if (stack) {
            list_remove(released, &stack->link);
            stack->slab->released_count--;
        }
    }
    lock_release(&slabs.lock);
    return stack;
}

bool slab_release_stack(struct stack *stack) {
    struct slab *slab = stack->slab;
    slab_cancel_discard(stack);
    bool is_released = !stack->altered && !kernel(madvise, stack->base, stack->size, MADV_DONTNEED);
    lock_acquire(&slabs.lock);
    if (!is_released && !is_error(map_stacks(stack->base, stack->size))) {
        guard_forget(&stack->guard);
        stack->altered = false;
        is_released = true;
    }
    /* Otherwise it is never used again. */
    if (is_released)
        list_append(&slabs.classes[stack->size_class].released, &stack->link);
    bool is_slab_unused = is_released && ++slab->released_count == slab->stack_count;
    if (is_slab_unused)
        remove_slab(slab);
    lock_release(&slabs.lock);
    return is_slab_unused;
}

static long change_guard_kind(struct stack *stack, enum guard_kind kind) {
    return guard_replace(&stack->guard, stack->base, (struct guard){stack->guard.size, kind});
}

/* Also converts the existing guards, so that the program has room for mappings of its own. */
static bool start_substituting_guards(void) {
    if (settings.guards != GUARDS_AUTO)
        return false;
    list_for_each(struct slab, slab, &slabs.all)
        stacks_for_each(stack, slab)
            if (stack->guard.kind == GUARD_PROTECTION && !stack->altered &&
                change_guard_kind(stack, GUARD_SUBSTITUTE))
                return false;
    store_relaxed(&slabs.substitutes_guards, true);
    return true;
}

static long protect_or_substitute(struct stack *stack, size_t size) {
    struct guard protection = {size, GUARD_PROTECTION}, substitute = {size, GUARD_SUBSTITUTE};
    if (!slabs.substitutes_guards && guards_count_protected() >= MAX_PROTECTED_GUARDS)
        start_substituting_guards();
    if (slabs.substitutes_guards && !guard_replace(&stack->guard, stack->base, substitute))
        return 0;
    long error = guard_replace(&stack->guard, stack->base, protection);
    if (error == -ENOMEM && !slabs.substitutes_guards && start_substituting_guards() &&
        !guard_replace(&stack->guard, stack->base, substitute))
        return 0;
    return error;
}

static bool has_guard(const struct stack *stack, struct guard requested) {
    enum guard_kind kind = load_relaxed(&stack->guard.kind);
    if (kind == GUARD_SUBSTITUTE && load_relaxed(&slabs.substitutes_guards))
        kind = GUARD_PROTECTION;
    return kind == requested.kind && load_relaxed(&stack->guard.size) == requested.size;
}

long slab_set_guard(struct stack *stack, struct guard requested) {
    long error = 0;
    if (unlikely(!has_guard(stack, requested))) {
        lock_acquire(&slabs.lock);
        error = requested.kind == GUARD_PROTECTION
                    ? protect_or_substitute(stack, requested.size)
                    : guard_replace(&stack->guard, stack->base, requested);
        lock_release(&slabs.lock);
    }
    if (!error)
        stack->pending_protection = PENDING_NOTHING;
    return error;
}

static void apply_pending_protection(struct stack *stack) {
    if (stack->pending_protection != PENDING_NOTHING)
        guard_replace(&stack->guard, stack->base, (struct guard){});
    if (stack->pending_protection == PENDING_NO_ACCESS) {
        kernel(mprotect, stack->base, stack->size, PROT_NONE);
        stack->altered = true;
    }
    stack->pending_protection = PENDING_NOTHING;
}

void slab_apply_pending_protection(struct stack *stack) {
    lock_acquire(&slabs.lock);
    apply_pending_protection(stack);
    lock_release(&slabs.lock);
}

/* A marker would outlast an mprotect, and would make an mlock fail. */
static void undo_substitution(struct stack *stack) {
    if (stack->guard.kind == GUARD_SUBSTITUTE)
        change_guard_kind(stack, GUARD_PROTECTION);
}

void slabs_note_change(struct range range) {
    if (!page_map_find(&slabs.slab_by_page, range))
        return;
    lock_acquire(&slabs.lock);
    for (struct slab *slab; (slab = (struct slab *)page_map_find(&slabs.slab_by_page, range));) {
        struct stack *stack = slab_find_stack(MAX(range.start, slab->range.start));
        slab_cancel_discard(stack);
        apply_pending_protection(stack);
        stack->altered = true;
        if (range.start < stack->base + stack->guard.size)
            undo_substitution(stack);
        range.start = stack->base + stack->size;
    }
    lock_release(&slabs.lock);
}

/* slabs_run_discards clears the slab's flag and then reads each size. This does the reverse. */
void slab_defer_discard(struct stack *stack, size_t size) {
    store_seq_cst(&stack->deferred_discard_size, size);
    if (!load_seq_cst(&stack->slab->has_deferred_discards))
        store_seq_cst(&stack->slab->has_deferred_discards, true);
}

void slab_cancel_discard(struct stack *stack) {
    if (!load_acquire(&stack->deferred_discard_size))
        return;
    lock_acquire(&stack->discard_lock);
    store_relaxed(&stack->deferred_discard_size, 0);
    lock_release(&stack->discard_lock);
}

static bool run_discard(struct stack *stack) {
    if (!load_seq_cst(&stack->deferred_discard_size))
        return false;
    lock_acquire(&stack->discard_lock);
    size_t size = load_acquire(&stack->deferred_discard_size);
    if (size) {
        kernel(madvise, stack->base, size, MADV_DONTNEED);
        store_release(&stack->deferred_discard_size, 0);
    }
    lock_release(&stack->discard_lock);
    return true;
}

static size_t run_discards_in(struct slab *slab) {
    size_t count = 0;
    if (exchange(&slab->has_deferred_discards, false))
        stacks_for_each(stack, slab)
            count += run_discard(stack);
    return count;
}

bool slabs_run_discards(size_t max_count) {
    size_t count = 0;
    lock_acquire(&slabs.lock);
    list_for_each(struct slab, slab, &slabs.all)
        if (count < max_count)
            count += run_discards_in(slab);
    lock_release(&slabs.lock);
    return count < max_count;
}

/* The slabs' records stay allocated, because threads point to their stacks' records. */
void slabs_dissolve(void) {
    lock_acquire(&slabs.lock);
    list_for_each(struct slab, slab, &slabs.all) {
        unlink_slab(slab);
        stacks_for_each(stack, slab) {
            if (stack->in_use) {
                run_discard(stack);
                apply_pending_protection(stack);
                undo_substitution(stack);
            } else {
                kernel(munmap, stack->base, stack->size);
            }
            guard_forget(&stack->guard);
            stack->altered = true;
        }
    }
    __builtin_memset(slabs.classes, 0, sizeof slabs.classes);
    lock_release(&slabs.lock);
}
