/*
 * proc_directory.h: asks the kernel whether a path names one of this process's directories in
 * procfs.
 *
 * Each test looks for the monitor, which only this process has. So the answer is right wherever
 * procfs is mounted, and through any descriptor, working directory or symbolic link.
 */
#pragma once

#include "runtime/base/common.h"

#include <sys/stat.h>

/* A filter on the result of a stat call, which spares other file systems the tests below. */
constexpr long PROC_BLOCK_SIZE = 1024;
static inline bool proc_may_be_directory(unsigned mode, long block_size) {
    return S_ISDIR(mode) && block_size == PROC_BLOCK_SIZE;
}

/* The first `length` bytes of `path`, relative to the descriptor `anchor`. They may be none. */
struct directory_path {
    int anchor;
    const char *path;
    size_t length;
};

/* The directory that has the last component of `path`. */
struct directory_path get_parent_directory(int anchor, const char *path);

/* Whether a thread's id is a name in it: it is the root of procfs, or our task directory. */
bool proc_has_our_tasks(struct directory_path directory);
bool proc_is_task_list(struct directory_path directory); /* /proc/self/task */
bool proc_is_process(struct directory_path directory);   /* /proc/self */
bool proc_is_task(struct directory_path directory);      /* /proc/self/task/TID */
bool proc_is_fd_list(struct directory_path directory);   /* fd or fdinfo, of either */
/* Also true if that procfs belongs to an outer PID namespace, and so has other ids. */
bool proc_has_thread_self(struct directory_path directory);
bool proc_has_sibling_thread_self(struct directory_path directory);
