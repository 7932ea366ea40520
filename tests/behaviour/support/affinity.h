// Changing a thread's CPU affinity, which makes vtshim bind it to a dedicated carrier.
#pragma once
#include "harness.h"

static inline void restrict_to_one_cpu(pthread_t thread) {
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) < 2)
        SKIP("needs two CPUs");
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    CHECK_EQ(pthread_setaffinity_np(thread, sizeof cpus, &cpus), 0);
}
