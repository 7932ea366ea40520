// detect_threads [--early-thread]: blocks threads, and prints "virtual threads" or "kernel
// threads".
#include "harness.h"

enum { THREAD_COUNT = MAX_KERNEL_THREADS + 16 };

static int wait_forever(void *argument) { return (int)syscall(SYS_pause); }

// A task that libc does not know of.
static void start_early_thread(void) {
    static char stack[64 << 10];
    CHECK(clone(wait_forever, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, NULL) >
          0);
}

int main(int argc, char **argv) {
    if (argc > 1)
        start_early_thread();
    thread_group threads = start_idle_threads(THREAD_COUNT);
    long count = count_kernel_threads();
    stop_idle_threads(threads);
    CHECK(count > THREAD_COUNT || count < MAX_KERNEL_THREADS, "%ld kernel threads for %d threads",
          count, THREAD_COUNT);
    puts(count > THREAD_COUNT ? "kernel threads" : "virtual threads");
}
