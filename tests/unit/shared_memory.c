#include "runtime/memory/shared_memory.h"
#include "runtime/asm/machine.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <string.h>

/* Page 512 starts a node at every level of the tree. */
static uintptr_t get_page(size_t index) { return (1UL << 42) + (index - 512) * PAGE; }
static bool is_shared(uintptr_t address) { return is_shared_memory((void *)address); }

Test(shared_memory, covers_whole_pages) {
    shared_memory_record(get_page(1), 1, true);
    cr_assert(is_shared(get_page(1)) && is_shared(get_page(2) - 1));
    cr_assert_not(is_shared(get_page(1) - 1) || is_shared(get_page(2)));
}

Test(shared_memory, records_a_private_page_inside_a_huge_shared_range) {
    const uintptr_t START = PAGE, END = (1UL << 46) + PAGE, HOLE = 1UL << 45;
    shared_memory_record(START, END - START, true);
    shared_memory_record(HOLE, PAGE, false);
    cr_assert(is_shared(START) && is_shared(HOLE - 1) && is_shared(HOLE + PAGE) &&
              is_shared(END - 1));
    cr_assert_not(is_shared(START - 1) || is_shared(HOLE) || is_shared(END));
}

Test(shared_memory, may_assume_that_all_is_shared) {
    shared_memory_assume_all();
    shared_memory_record(get_page(0), PAGE, false);
    cr_assert(is_shared(get_page(0)));
}

Test(shared_memory, agrees_with_a_flag_for_each_page) {
    enum { PAGE_COUNT = 1024 };
    bool model[PAGE_COUNT] = {};
    for (int step = 0; step < 2000; step++) {
        size_t first = random_below(PAGE_COUNT);
        size_t count = 1 + random_below(MIN(PAGE_COUNT - first, step % 20 ? 6U : 300U));
        bool is_mapped_shared = random_below(2);
        shared_memory_record(get_page(first), count * PAGE, is_mapped_shared);
        memset(model + first, is_mapped_shared, count);
        for (size_t i = 0; i < PAGE_COUNT; i++)
            if (is_shared(get_page(i)) != model[i])
                cr_assert_fail("page %zu differs after step %d", i, step);
    }
}
