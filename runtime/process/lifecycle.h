/*
 * lifecycle.h: thread creation and exit, with the semantics of clone and exit.
 *
 * Invariant
 *   A thread's exit word is cleared only once nothing runs on its stack, for a joiner frees it.
 *   If its dedicated carrier has an rseq area or I/O in flight, the monitor clears it after that
 *   carrier has exited.
 *
 * Ownership
 *   A record is its creator's until `alive` is set, and its reclaimer's once that is cleared.
 *
 * Ordering
 *   A reclaimer clears `alive` and then reads `main_has_exited`. Main sets that before it is
 *   reclaimed in turn. So whichever is last finds no live thread, and ends the process.
 */
#pragma once

#include "runtime/sched/scheduler.h"

extern struct process_callbacks {
    /* A new thread's first function. */
    void (*thread_entry)(void *thread);
} process_callbacks;

struct thread_origin {
    uintptr_t stack_pointer;
    char *thread_pointer;
    uint32_t *id_word, *exit_word;
};

/* Returns the new thread's id, an error, or RESTART_ALWAYS after it has requested a fallback. */
[[nodiscard]] long thread_spawn(struct thread *parent, const struct thread_origin *origin);

[[noreturn]] void thread_end(struct thread *self, int status);

/* The scheduler's callback, once nothing runs on the thread's stack. */
void thread_reclaim(struct thread *thread);
/* The monitor's share of that. Returns when it is next due. */
nanos thread_reclaim_exited(nanos now);

/* Where glibc keeps the calling thread's id. nullptr until a thread has been started. */
uint32_t *get_tid_word(void);
uint32_t *thread_get_tid_word(const struct thread *thread);
