/*
 * cgroup_file.h: the files to which a program writes a thread's id, to move it to a cgroup or a
 * resctrl group. The kernel moves a kernel thread, and its later children, so the thread is bound.
 */
#pragma once

#include "runtime/io/transfer.h"

/* For a descriptor that has just been opened as `name`. KIND_UNKNOWN if it is no such file. */
enum descriptor_kind cgroup_file_classify(int fd, const char *name);

static inline bool is_cgroup_file_kind(enum descriptor_kind kind) {
    return kind == KIND_CGROUP_THREADS || kind == KIND_CGROUP_PROCESSES;
}

/* A read or write of one. A negative offset stands for the descriptor's. */
long cgroup_file_transfer(const struct transfer *transfer, long offset);
