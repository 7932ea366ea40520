/*
 * proc_path.h: the syntax of paths that may lead into a thread's directory in procfs.
 *
 * Nothing here asks the kernel, so a match is only a candidate. proc_directory.h confirms it.
 */
#pragma once

#include "runtime/base/common.h"

/* A component that is a virtual thread id, or "thread-self". */
struct thread_component {
    const char *start, *end;
    int id; /* zero for "thread-self" */
};

/* What a path names, relative to a task's directory. */
enum proc_entry : uint8_t {
    ENTRY_OTHER,
    ENTRY_ATTRIBUTE, /* writing it changes the task, in a way that its children inherit */
    ENTRY_OUTSIDE,   /* it leaves the directory, through ".." or task/ */
    ENTRY_DIRECTORY,
    ENTRY_COMM,
    ENTRY_STAT,
    ENTRY_STATUS,
};

/* The first such component of `path`. False if there is none. */
[[nodiscard]] bool proc_path_find_thread(const char *path, struct thread_component *component);

enum proc_entry proc_path_classify(const char *relative_path);

/* Whether `name` is the last component before `end`, other than ".". */
bool path_ends_with(const char *path, const char *end, const char *name);

/* The number that the whole of `name` spells as procfs would, or -1. */
int proc_parse_name(const char *name);
