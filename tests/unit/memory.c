#include "runtime/asm/machine.h"
#include "runtime/base/allocator.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_all(const char *block, size_t size, char byte) {
    return block[0] == byte && !memcmp(block, block + 1, size - 1);
}

static size_t random_size(void) { return 1 + random_below(1UL << random_below(19)); }

static bool is_mapped(void *address) {
    return !msync((void *)round_down((uintptr_t)address, PAGE), PAGE, MS_ASYNC);
}

static bool is_mapped_in_child(void *address) {
    int status;
    pid_t child = fork();
    if (!child)
        _exit(is_mapped(address));
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

Test(memory, kept_blocks_are_zeroed_aligned_and_apart) {
    for (int i = 0; i < 300; i++) {
        size_t size = random_size();
        char *block = memory_alloc_permanent(size);
        cr_assert((uintptr_t)block % CACHE_LINE == 0 && is_all(block, size, 0));
        memset(block, -1, size);
    }
}

Test(memory, borrowed_blocks_are_apart) {
    struct loan {
        char *block;
        size_t size;
    } loans[32] = {};
    for (int i = 0; i < 2000; i++) {
        struct loan *loan = &loans[random_below(ARRAY_LENGTH(loans))];
        char mark = (char)(loan - loans);
        cr_assert(!loan->block || is_all(loan->block, loan->size, mark));
        memory_free(loan->block, loan->size);
        loan->size = random_size();
        loan->block = memset(memory_alloc(loan->size), mark, loan->size);
    }
}

Test(memory, a_returned_block_is_used_again) {
    void *block = memory_alloc(1000);
    memory_free(block, 1000);
    cr_assert_neq(memory_alloc(1025), block);
    cr_assert_eq(memory_alloc(1024), block);
}

Test(memory, too_much_is_refused_and_does_no_harm) {
    cr_assert(!memory_alloc_permanent(1UL << 60) && !memory_alloc(1UL << 60) &&
              memory_alloc_permanent(1));
}

Test(memory, a_child_inherits_none_unless_it_is_shared) {
    void *early = memory_alloc_permanent(1);
    cr_assert_not(is_mapped_in_child(early));
    memory_share_with_children();
    cr_assert(is_mapped_in_child(early) && is_mapped_in_child(memory_alloc_permanent(1 << 20)));
}

Test(memory, releasing_unmaps_all_and_zeroes_the_state) {
    static PER_ACTIVATION volatile int state;
    void *small = memory_alloc_permanent(1), *large = memory_alloc_permanent(1 << 20);
    state = 1;
    memory_release_all();
    cr_assert(!is_mapped(small) && !is_mapped(large) && !state);
    cr_assert(is_mapped(memory_alloc_permanent(1)));
}

Test(memory, a_sparse_array_has_items_only_near_those_used) {
    constexpr int CAPACITY = 8 * SPARSE_CHUNK;
    constexpr int SIZE = 24;
    struct sparse_array array;
    cr_assert(sparse_init(&array, CAPACITY));
    char *last = sparse_get_or_grow(&array, CAPACITY - 1, SIZE);
    cr_assert(is_all(last, SIZE, 0) && sparse_peek(&array, CAPACITY - 2, SIZE) == last - SIZE);
    cr_assert_null(sparse_peek(&array, 0, SIZE));
    cr_assert(sparse_get_or_grow(&array, 0, SIZE) &&
              sparse_get_or_grow(&array, CAPACITY - 1, SIZE) == last);
    cr_assert_null(sparse_get_or_grow(&array, CAPACITY, SIZE));
}
