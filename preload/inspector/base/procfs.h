/* procfs.h: reads files under /proc/PID. */
#pragma once

#include "runtime/base/clock.h"

/*
 * The first line of /proc/`pid`/`file_name` that contains `substring`, without its newline. The
 * caller frees it. If the result is nullptr, errno is zero unless the file could not be opened.
 */
[[nodiscard]] char *procfs_find_line(int pid, const char *file_name, const char *substring);

/* The number after `key` in /proc/`pid`/status, or zero. */
uint64_t procfs_read_status_field(int pid, const char *key, int base);

/*
 * The path of `file_name` in the directory of a task of process `pid` that has not exited. Only
 * such a task has mappings, a root and namespaces. The caller frees it.
 */
[[nodiscard]] char *procfs_locate_file(int pid, const char *file_name);

/* The escaped name of process `pid`, or an empty string. The caller frees it. */
[[nodiscard]] char *procfs_read_name(int pid);

/* A CLOCK_REALTIME time shortly before the process was forked, or zero. An exec preserves it. */
nanos procfs_read_start_time(int pid);
