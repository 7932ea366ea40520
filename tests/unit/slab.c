#include "runtime/memory/slab.h"
#include "runtime/asm/machine.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

Test(slab, finds_each_stack_until_all_are_released) {
    enum { HELD_COUNT = 500, STEP_COUNT = 20000, SIZE_COUNT = 5 };
    struct stack *held[HELD_COUNT] = {};
    for (int step = 0; step < STEP_COUNT; step++) {
        struct stack **stack = &held[random_below(HELD_COUNT)];
        if (*stack) {
            cr_assert_eq(slab_find_stack((*stack)->base + random_below((*stack)->size)), *stack);
            cr_assert_eq(*(struct stack **)(*stack)->base, *stack, "two stacks overlap");
            slab_release_stack(*stack);
            *stack = nullptr;
        } else {
            size_t size = (4 + random_below(SIZE_COUNT)) * PAGE;
            cr_assert((*stack = slab_allocate_stack(size)) && (*stack)->size == size);
            cr_assert_null(*(struct stack **)(*stack)->base, "a released stack kept its pages");
            *(struct stack **)(*stack)->base = *stack;
        }
    }
    for (int i = 0; i < HELD_COUNT; i++)
        if (held[i])
            slab_release_stack(held[i]);
    cr_assert_not(slabs_exist());
}

Test(slab, marks_only_the_stacks_that_a_change_overlaps) {
    struct stack *stack = slab_allocate_stack(4 * PAGE);
    uintptr_t end = stack->base + stack->size;
    slabs_note_change((struct range){stack->base - PAGE, stack->base});
    slabs_note_change((struct range){end, end + PAGE});
    slabs_note_change((struct range){end - 1, end - 1});
    cr_assert_not(stack->altered);
    slabs_note_change((struct range){stack->base - PAGE, stack->base + 1});
    cr_assert(stack->altered);
}

Test(slab, gives_an_empty_class_another_size) {
    struct stack *last = nullptr;
    for (size_t page_count = 1; page_count <= SIZE_CLASS_COUNT; page_count++)
        cr_assert(last = slab_allocate_stack(page_count * PAGE));
    cr_assert_null(slab_allocate_stack(100 * PAGE));
    cr_assert(slab_release_stack(last));
    cr_assert(slab_allocate_stack(100 * PAGE));
}

static bool is_readable(uintptr_t address) {
    static int pipe_fds[2];
    cr_assert(pipe_fds[1] || !pipe(pipe_fds));
    return write(pipe_fds[1], (void *)address, 1) == 1;
}

Test(slab, applies_the_protection_of_mmap_before_an_unrecognized_change) {
    struct stack *stack = slab_allocate_stack(4 * PAGE);
    struct range top_page = {stack->base + 3 * PAGE, stack->base + 4 * PAGE};
    cr_assert_eq(slab_set_guard(stack, (struct guard){2 * PAGE, GUARD_PROTECTION}), 0);
    cr_assert(!is_readable(stack->base + PAGE) && is_readable(stack->base + 2 * PAGE));
    stack->pending_protection = PENDING_READ_WRITE;
    slabs_note_change(top_page);
    cr_assert(is_readable(stack->base) && is_readable(stack->base + PAGE));
    stack->pending_protection = PENDING_NO_ACCESS;
    slabs_note_change(top_page);
    cr_assert_not(is_readable(stack->base) || is_readable(top_page.start));
}

Test(slab, runs_a_deferred_discard_unless_it_is_cancelled) {
    struct stack *stacks[] = {slab_allocate_stack(2 * PAGE), slab_allocate_stack(2 * PAGE)};
    char *discarded = (char *)stacks[0]->base, *reused = (char *)stacks[1]->base;
    discarded[0] = discarded[PAGE] = reused[0] = 1;
    slab_defer_discard(stacks[0], PAGE);
    slab_defer_discard(stacks[1], PAGE);
    slab_cancel_discard(stacks[1]);
    cr_assert(slabs_run_discards(SIZE_MAX));
    cr_assert(!discarded[0] && discarded[PAGE] && reused[0]);
}

static size_t count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "re");
    size_t count = 0;
    cr_assert(maps);
    for (int byte; (byte = getc(maps)) != EOF;)
        count += byte == '\n';
    fclose(maps);
    return count;
}

Test(slab, substitutes_markers_only_for_more_guards_than_would_fit) {
    struct guard requested = {PAGE, GUARD_PROTECTION};
    struct stack *first = slab_allocate_stack(2 * PAGE), *last = first;
    if (slab_set_guard(first, (struct guard){PAGE, GUARD_MARKER}))
        cr_skip_test("the kernel has no guard markers");
    cr_assert_eq(slab_set_guard(first, requested), 0);
    for (size_t i = 0; i < MAX_PROTECTED_GUARDS; i++) {
        if (i == MAX_PROTECTED_GUARDS - 1)
            cr_assert(first->guard.kind == GUARD_PROTECTION &&
                      last->guard.kind == GUARD_PROTECTION);
        last = slab_allocate_stack(2 * PAGE);
        if (!last || slab_set_guard(last, requested))
            cr_assert_fail("stack %zu has no guard", i);
        if (i % 8 == 0)
            *(char *)(last->base + PAGE) = 1;
    }
    cr_assert_lt(count_mappings(), 1000);
    cr_assert_not(is_readable(first->base) || is_readable(last->base));
}
