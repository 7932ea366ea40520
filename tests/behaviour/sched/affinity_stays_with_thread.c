// A thread's affinity is its own, and it runs only where that allows.
#include "support/isolation.h"

static int chosen_cpu;

static void restrict_affinity(void) {
    cpu_set_t cpus = {0};
    CPU_SET(chosen_cpu, &cpus);
    CHECK_EQ(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

static int is_restricted(void) {
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) > 1)
        return 0;
    CHECK_EQ(sched_getcpu(), chosen_cpu);
    return 1;
}

int main(void) {
    chosen_cpu = sched_getcpu();
    if (is_restricted())
        SKIP("needs two CPUs");
    check_isolation_and_parking(restrict_affinity, is_restricted);
}
