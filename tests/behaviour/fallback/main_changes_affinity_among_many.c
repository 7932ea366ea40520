// Main's new affinity passes to the thread that it starts next, and not to its many existing
// threads. vtshim can do that only with a kernel thread for each new one, and must report that.
//
// prints: using kernel threads: new threads inherit their creator's CPU affinity
#include "harness.h"
#include "support/affinity.h"

static pthread_barrier_t changed;

static int count_allowed_cpus(void) {
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    return CPU_COUNT(&cpus);
}

static void check_all_cpus(int i) {
    pthread_barrier_wait(&changed);
    CHECK(count_allowed_cpus() > 1);
}

static void check_one_cpu(int i) { CHECK_EQ(count_allowed_cpus(), 1); }

int main(void) {
    enum { EARLY_THREAD_COUNT = 17 };
    CHECK_EQ(pthread_barrier_init(&changed, NULL, EARLY_THREAD_COUNT + 1), 0);
    thread_group early_threads = start_threads(EARLY_THREAD_COUNT, check_all_cpus);
    restrict_to_one_cpu(pthread_self());
    run_in_thread(check_one_cpu);
    pthread_barrier_wait(&changed);
    join_threads(early_threads);
}
