#include "preload/inspector/symbols/stacks.h"

#include "preload/inspector/symbols/lookup.h"
#include "preload/inspector/symbols/unwind.h"

#include <search.h>

struct interned_stack {
    struct stack stack;
    struct backtrace backtrace;
};

/* Unwinding is slow, so a sample is first compared with recent stacks of the same rip and size. */
constexpr unsigned CACHE_SETS = 1021;
constexpr unsigned CACHE_WAYS = 32;

struct cache_set {
    uint64_t rip, size;
    unsigned insert_count;
    const struct interned_stack *ways[CACHE_WAYS];
};

static bool starts_with_any(const char *string, const char *const prefixes[]) {
    for (; *prefixes; prefixes++)
        if (!strncmp(string, *prefixes, strlen(*prefixes)))
            return true;
    return false;
}

static bool is_vtshim_frame(const json_t *frame) {
    return starts_with_any(get_string(frame, "module"), (const char *[]){"libvtshim", nullptr});
}

bool is_system_frame(const json_t *frame) {
    static const char *const modules[] = {"libc.so",  "libm.so", "ld-linux",  "linux-vdso",
                                          "libgcc_s", "libc++",  "libstdc++", "libaio",
                                          "liburing", nullptr};
    static const char *const sources[] = {"/usr/include/", "/rustc/", "library/std/", nullptr};
    return starts_with_any(get_string(frame, "module"), modules) ||
           starts_with_any(get_string(frame, "location"), sources);
}

json_t *stack_get_table(void) {
    static json_t *table;
    table = table ?: json_array();
    return table;
}

static json_t *symbolize_backtrace(const struct backtrace *backtrace) {
    json_t *frames = json_array();
    json_t *frame;
    for (unsigned i = 0; i < backtrace->depth; i++)
        items_for_each(frame, lookup_frames(backtrace->frames[i].address))
            if (!is_vtshim_frame(frame))
                json_array_append(frames, frame);
    return frames;
}

static size_t find_user_frame_index(const json_t *frames) {
    json_t *frame;
    items_for_each(frame, frames)
        if (!is_system_frame(frame))
            return frame_index;
    return 0;
}

static int compare_backtraces(const void *a, const void *b) {
    const struct backtrace *first = &((const struct interned_stack *)a)->backtrace;
    const struct backtrace *second = &((const struct interned_stack *)b)->backtrace;
    for (unsigned i = 0; i < first->depth && i < second->depth; i++)
        if (first->frames[i].address != second->frames[i].address)
            return first->frames[i].address < second->frames[i].address ? -1 : 1;
    return (int)first->depth - (int)second->depth;
}

static const struct interned_stack *intern_stack(const struct stack_sample *sample) {
    static void *tree;
    struct interned_stack *candidate = XCNEW(struct interned_stack);
    unwind_stack(sample, &candidate->backtrace);
    auto node = (struct interned_stack **)tsearch(candidate, &tree, compare_backtraces);
    if (!node)
        exit_out_of_memory();
    if (*node != candidate) {
        free(candidate);
        return *node;
    }
    json_t *frames = symbolize_backtrace(&candidate->backtrace);
    candidate->stack = (struct stack){.id = json_array_size(stack_get_table()),
                                      .frames = frames,
                                      .user_frame_index = find_user_frame_index(frames)};
    json_array_append_new(stack_get_table(), frames);
    return candidate;
}

/* A sample with the same return addresses at the same offsets would unwind to `backtrace`. */
static bool matches_backtrace(const struct stack_sample *sample,
                              const struct backtrace *backtrace) {
    for (unsigned i = 1; i < backtrace->depth; i++) {
        const struct backtrace_frame *frame = &backtrace->frames[i];
        if (frame->sample_offset < 0 ||
            memcmp(sample->bytes + frame->sample_offset, &frame->return_address,
                   sizeof frame->return_address) != 0)
            return false;
    }
    return true;
}

/* Evicts a set that holds stacks of another rip or size. */
static struct cache_set *get_cache_set(const struct stack_sample *sample) {
    static struct cache_set cache[CACHE_SETS];
    uint64_t rip = sample->registers[DWARF_RIP];
    struct cache_set *set = &cache[(rip + sample->size) % CACHE_SETS];
    if (set->rip != rip || set->size != sample->size)
        *set = (struct cache_set){.rip = rip, .size = sample->size};
    return set;
}

const struct stack *stack_resolve(const struct stack_sample *sample) {
    struct cache_set *set = get_cache_set(sample);
    for (unsigned i = 0; i < MIN(set->insert_count, CACHE_WAYS); i++)
        if (matches_backtrace(sample, &set->ways[i]->backtrace))
            return &set->ways[i]->stack;
    const struct interned_stack *interned = intern_stack(sample);
    set->ways[set->insert_count++ % CACHE_WAYS] = interned;
    return &interned->stack;
}
