/* cpu_quota.h: reads the CPU quota from cgroup directories of either version, without libc. */
#pragma once

#include "runtime/base/common.h"

/* The directories that have a quota file, as consecutive terminated strings. */
struct cpu_quota_sources {
    size_t length;
    char directories[2048];
};

/* Ignores a directory that has no quota file, or whose path does not fit. */
void cpu_quota_add_source(struct cpu_quota_sources *sources, const char *directory);

/* The lowest quota, rounded up to whole CPUs: 0 if there is none, -1 if a file is unreadable. */
[[nodiscard]] long cpu_quota_read(const struct cpu_quota_sources *sources);
