// Affinity and a nice value that main sets, before the first thread or after it, pass to the
// threads that it starts next, and those still park.
#include "harness.h"

static cpu_set_t one_cpu;
static int nice_value;

static void check_policy(int i) {
    cpu_set_t cpus;
    sleep_ms(1);
    CHECK(!sched_getaffinity(0, sizeof cpus, &cpus) && CPU_EQUAL(&cpus, &one_cpu));
    CHECK(CPU_ISSET(sched_getcpu(), &one_cpu));
    CHECK_EQ(getpriority(PRIO_PROCESS, 0), nice_value);
}

static void set_before_threads(void) {
    CPU_SET(sched_getcpu(), &one_cpu);
    CHECK_EQ(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    nice_value = nice(1);
    thread_group group = start_idle_threads(MANY_THREADS);
    join_threads(start_threads(16, check_policy));
    stop_idle_threads(group);
}

static void set_after_threads(void) {
    stop_idle_threads(start_idle_threads(4));
    set_before_threads();
}

int main(void) {
    CHECK_EQ(reap_child(start_child(set_before_threads)), 0);
    CHECK_EQ(reap_child(start_child(set_after_threads)), 0);
}
