/* waits.h: what each thread of a dump waits for, and the cycles in the wait-for graph. */
#pragma once

#include "preload/inspector/symbols/stacks.h"

struct dumped_thread {
    struct thread_record record;
    const struct stack *stack;

    /* waits_resolve sets these. */
    int joined_id;                 /* zero unless it waits for the end of a thread */
    struct dumped_thread *owner;   /* of the mutex that it waits for, or the thread that it joins */
    struct dumped_thread *blocker; /* `owner`, if nothing else can end the wait */
    const struct dumped_thread *search_root; /* where the cycle search that visited it started */
    bool is_deadlock_head;                   /* true for one thread in each cycle of blockers */
};

/* Sorts `threads` by id, and finds owners and deadlocks. */
void waits_resolve(struct dumped_thread *threads, size_t count, nanos dump_start_time);

/* Returns nullptr after the last member of the cycle. */
static inline const struct dumped_thread *get_next_in_deadlock(const struct dumped_thread *member) {
    return member->blocker->is_deadlock_head ? nullptr : member->blocker;
}

/* The `waits` field of a thread's JSON, or nullptr if it is not waiting. */
[[nodiscard]] json_t *describe_wait(const struct dumped_thread *thread);

/* As in "mutex accounts, held by thread 7". The caller frees it. */
[[nodiscard]] char *format_wait(const json_t *wait);
