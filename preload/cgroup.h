/* cgroup.h: the limits that the process's control groups set, in either version. */
#pragma once

#include "runtime/base/cpu_quota.h"

struct cgroup_limits {
    unsigned cpus;                              /* rounded up; zero for no limit */
    uint64_t memory;                            /* UINT64_MAX for no limit */
    struct cpu_quota_sources cpu_quota_sources; /* to read `cpus` again */
};

/* `membership` is a file like /proc/self/cgroup, and `root` a directory like /sys/fs/cgroup. */
struct cgroup_limits cgroup_read_limits(const char *membership, const char *root);
