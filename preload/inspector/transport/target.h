/* target.h: identifies the inspected process through /proc, before any signal is sent to it. */
#pragma once

struct target {
    int pid;
    int monitor_tid;       /* zero if the runtime is not active */
    char *inactive_reason; /* nullptr if it is active; the caller frees it */
    bool has_fallen_back;  /* or has skipped activation: it will not become active again */
    int parent_pid, depth; /* in a target_list; `depth` counts its ancestors there */
};

/* These two return nullptr, or a message that the caller frees. This one ignores the library. */
[[nodiscard]] char *target_check_process(int pid);
[[nodiscard]] char *target_probe(int pid, struct target *target);

/* Exits if process `pid` does not exist, belongs to another user, or has not loaded the library. */
[[nodiscard]] struct target target_find(int pid);

/*
 * Keeps an inactive process, and the children that it forks later, on kernel threads. Waits for an
 * activation that has already begun, so probe the process again. False if its memory cannot be
 * written.
 */
[[nodiscard]] bool target_forbid_activation(int pid);
