/*
 * thread_dump.h: all threads of a process, with their stacks and waits. A dump may hold a million
 * threads, so a thread is converted to JSON only when it is printed.
 */
#pragma once

#include "preload/inspector/analysis/waits.h"
#include "preload/inspector/transport/target.h"

struct thread_dump {
    int pid;
    int signal, signaled_id;       /* in a core file, what ended the process and in which thread */
    struct dumped_thread *threads; /* sorted by id; the caller frees it */
    size_t thread_count, capacity;
};

/* Unwinds the sample's stack. After the last one, call waits_resolve. */
void thread_dump_add(struct thread_dump *dump, const struct thread_sample *sample);

/* `target` is active. */
[[nodiscard]] struct thread_dump thread_dump_collect(const struct target *target);

/* A name from thread_state_names, or "bound". */
const char *get_thread_state_name(const struct dumped_thread *thread);

/* An item of a dump document's `threads`. */
[[nodiscard]] json_t *describe_thread(const struct dumped_thread *thread);
