/*
 * slab.h: address space for stacks. A slab is one mapping, divided into stacks of one size.
 *
 *      | guard |  stack, growing down  | TLS, control block || guard |  stack ...
 *
 * A stack that has been returned to its slab is *released*: it has no resident pages. A slab is
 * unmapped when all its stacks are released.
 *
 * Ownership
 *   One lock guards the slabs and the stacks' guards. The functions here take it only when they
 *   make a system call anyway, so never for a stack that is reused as it is.
 *   A stack's other fields belong to the cache that holds it, or else to the thread that has it.
 */
#pragma once

#include "runtime/base/list.h"
#include "runtime/base/lock.h"
#include "runtime/base/range.h"
#include "runtime/memory/guard.h"

constexpr int SIZE_CLASS_COUNT = 32;
constexpr int NO_SIZE_CLASS = -1;

/* The default vm.max_map_count, 65,530, allows a little more than this many guarded stacks. */
constexpr size_t MAX_PROTECTED_GUARDS = 32000;

/* The protection that glibc passed to mmap, until its next call shows which guard it expects. */
enum pending_protection : uint8_t { PENDING_NOTHING, PENDING_READ_WRITE, PENDING_NO_ACCESS };

struct stack {
    struct link link;
    struct slab *slab;
    uintptr_t base;
    size_t size;
    struct guard guard;
    nanos freed_at;
    size_t deferred_discard_size; /* from `base`; see slab_defer_discard */
    struct lock discard_lock;
    enum pending_protection pending_protection;
    uint8_t size_class;
    bool in_use;     /* glibc has it */
    bool has_thread; /* from clone to exit */
    bool altered;    /* the program has changed its mapping */
};

/* False if new mappings are locked, which would make a whole slab resident. */
bool slabs_are_possible(void);

/* These take no lock. */
bool slabs_exist(void);
int slab_get_size_class(size_t size);             /* NO_SIZE_CLASS if no slab has had this size */
struct stack *slab_find_stack(uintptr_t address); /* nullptr if it is in no slab */

struct stack *slab_allocate_stack(size_t size); /* nullptr without memory */
/* Releases its pages. True if that has unmapped its slab. */
bool slab_release_stack(struct stack *stack);

/* Gives a stack the guard that glibc requests, or a substitute. Returns 0 or -errno. */
[[nodiscard]] long slab_set_guard(struct stack *stack, struct guard requested);

/* Makes the stack what mmap would have returned, if glibc has not requested a guard since. */
void slab_apply_pending_protection(struct stack *stack);

/* Before the program changes the mappings in `range`. Makes its stacks equal to native ones. */
void slabs_note_change(struct range range);

/* For a stack whose thread has exited: slabs_run_discards is to release `size` bytes of it. */
void slab_defer_discard(struct stack *stack, size_t size);
/* Before the stack is used again. Waits for a discard that is in progress. */
void slab_cancel_discard(struct stack *stack);
/* False if some are left after `max_count`. */
bool slabs_run_discards(size_t max_count);

/* Unmaps the free stacks, and leaves each of the others as an ordinary mapping. */
void slabs_dissolve(void);
