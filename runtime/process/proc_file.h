/*
 * proc_file.h: a thread's comm, stat and status in /proc, without a kernel thread for it.
 *
 * The descriptor is for the same file of a proxy task, which is in the same state but for the
 * thread's id, name, signals and CPU time. A read takes that text and replaces those fields. The
 * offset is the kernel's, so lseek and dup need no help.
 */
#pragma once

#include "runtime/io/transfer.h"
#include "runtime/process/proc_lookup.h"

/*
 * For a descriptor that has just been opened by `path`. If it is one of these files, a proxy
 * task's directory or a file of cgroup_file.h, this records it as created and returns true.
 */
bool proc_file_track(int fd, const struct resolved_path *path);

/* A hint for after a fallback: whether `fd` was last opened by a path that ends in "task". */
void proc_note_opened_path(int fd, const char *path);
bool proc_may_be_task_list(int fd);

/* A read or write of the call's descriptor. A negative offset stands for the descriptor's. */
long thread_file_transfer(const struct transfer *transfer, long offset);
