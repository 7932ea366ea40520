/*
 * proc_lookup.h: rewrites a path through a virtual thread's directory into one that the kernel has.
 *
 * Only the component that names the thread changes, so flags, anchors and errors stay the kernel's.
 * It becomes the id of a proxy task where any task would do, or proc_file.h translates the text.
 * For an entry that only a kernel thread has, the thread is bound.
 */
#pragma once

#include "runtime/process/proc_path.h"
#include "runtime/sched/call.h"

#include <fcntl.h>

enum path_use : uint8_t { PATH_LOOK_UP, PATH_OPEN, PATH_CHANGE_DIRECTORY };

struct resolved_path {
    int anchor;       /* the descriptor that `text` is relative to */
    const char *text; /* for the kernel; empty if the program's pointer is bad */
    int thread_id;    /* zero unless it names an entry of that thread; then: */
    enum proc_entry entry;
    bool whole; /* the directory is not under task/, so its figures count every thread */
};

/* Makes the call, whose path argument is now `path->text`. */
typedef long path_handler(struct call *call, const struct resolved_path *path);

/* The descriptor to which the path in argument `index` is relative. */
static inline int get_path_anchor(const struct call *call, int index) {
    return call->row->at_directory ? (int)call->arg[index - 1] : AT_FDCWD;
}

/* For the path in argument `index`. Returns the result of `handler`, or an error. */
long proc_resolve_argument(struct call *call, int index, enum path_use use, path_handler *handler);

/* The same for the call's first path. */
static inline long proc_resolve_path(struct call *call, enum path_use use, path_handler *handler) {
    return proc_resolve_argument(call, get_argument_index(call->row->path), use, handler);
}

/* The thread whose directory is open at `fd`, or 0. */
int proc_get_directory_thread(int fd);

/* For an entry that only a kernel thread has. Returns that thread's kernel id, or an error. */
long proc_bind_thread(int id);
