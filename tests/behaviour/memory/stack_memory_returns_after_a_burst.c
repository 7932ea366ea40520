// Stacks cost memory only as they are used, and it is released once their threads have ended.
#include "harness.h"

enum { THREAD_COUNT = 500, USED_KB = 256, TOTAL_KB = THREAD_COUNT * USED_KB };
static pthread_barrier_t barrier;

static long read_resident_kb(void) { return read_status_field("/proc/self/status", "VmRSS:"); }

__attribute__((noinline)) static void use_stack(void) {
    volatile char frame[USED_KB << 10];
    for (int k = 0; k < ARRAY_SIZE(frame); k += 1024)
        frame[k] = 1;
}

static void use_stack_and_wait(int i) {
    use_stack();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

int main(void) {
    long before = read_resident_kb();
    CHECK_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0); // a huge page would commit 2 MB of a stack
    pthread_barrier_init(&barrier, NULL, THREAD_COUNT + 1);
    thread_group group = start_threads(THREAD_COUNT, use_stack_and_wait);
    pthread_barrier_wait(&barrier);
    long growth_kb = read_resident_kb() - before;
    CHECK(growth_kb > TOTAL_KB / 2 && growth_kb < TOTAL_KB * 2, "grew by %ld kB", growth_kb);
    pthread_barrier_wait(&barrier);
    join_threads(group);
    WAIT_UNTIL(read_resident_kb() - before < TOTAL_KB / 4, "%ld kB were kept",
               read_resident_kb() - before);
}
