// A thread either has a working rseq area from libc, or none and can register its own. Either way
// the area, like sched_getcpu, names the CPU that the thread is really on. Once the thread has been
// joined, its area may be freed.
#include "harness.h"
#include <dlfcn.h>
#include <linux/rseq.h>
#include <stddef.h>

enum { THREAD_COUNT = 8, SIGNATURE = 0x53053053 };
static __thread volatile struct rseq own_area;
static const ptrdiff_t *libc_offset;

static volatile struct rseq *get_rseq_area(void) {
    if (libc_offset) {
        volatile struct rseq *area =
            (struct rseq *)((char *)__builtin_thread_pointer() + *libc_offset);
        if ((int)area->cpu_id >= 0)
            return area;
    }
    long result = syscall(SYS_rseq, &own_area, 32, 0, SIGNATURE);
    if (result && errno == ENOSYS)
        SKIP("no rseq");
    CHECK_EQ(result, 0);
    return &own_area;
}

static void check_cpu_id(int i) {
    volatile struct rseq *area = get_rseq_area();
    for (int round = 0; round < 10; round++) {
        unsigned cpu;
        sleep_ms(1);
        // The thread may move between two readings, but it cannot disagree with them indefinitely.
        WAIT_UNTIL(!syscall(SYS_getcpu, &cpu, NULL, NULL) && area->cpu_id == cpu &&
                   sched_getcpu() == (int)cpu);
    }
}

static void *register_and_exit(void *unused) { return (void *)get_rseq_area(); }

static void free_area_after_join(void) {
    enum { STACK_SIZE = 1 << 18 };
    pthread_attr_t attributes;
    pthread_t thread;
    void *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstack(&attributes, stack, STACK_SIZE));
    CHECK(!pthread_create(&thread, &attributes, register_and_exit, NULL));
    CHECK(!pthread_join(thread, NULL) && !munmap(stack, STACK_SIZE));
    sleep_ms(1);
}

int main(void) {
    libc_offset = dlsym(RTLD_DEFAULT, "__rseq_offset"); // from glibc 2.35
    join_threads(start_threads(THREAD_COUNT, check_cpu_id));
    for (int round = 0; round < 100; round++)
        free_area_after_join();
    check_cpu_id(0);
}
