// pthread_getattr_np describes the stack a thread is really on; a supplied stack is the one used;
// and the default stack takes 6 MB of recursion.
#include "harness.h"

enum { THREAD_COUNT = 8, SUPPLIED_SIZE = 256 << 10 };
static char *supplied_stack;

static void check_bounds(void) {
    pthread_attr_t attributes;
    char *frame_address = __builtin_frame_address(0);
    void *stack_base;
    size_t size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    pthread_attr_getstack(&attributes, &stack_base, &size);
    pthread_attr_destroy(&attributes);
    CHECK(frame_address > (char *)stack_base && frame_address < (char *)stack_base + size,
          "%p is outside %p + %zu", frame_address, stack_base, size);
    if (supplied_stack)
        CHECK(stack_base == supplied_stack && size == SUPPLIED_SIZE, "stack is %p + %zu",
              stack_base, size);
}

__attribute__((noinline)) static void recurse(int page_count, int marker) {
    volatile int frame[1024];
    frame[0] = frame[1023] = marker + page_count;
    if (page_count) {
        recurse(page_count - 1, marker);
    } else {
        sleep_ms(20);
        check_bounds();
    }
    CHECK(frame[0] == marker + page_count && frame[1023] == marker + page_count);
}

static void use_stack(int i) { recurse(supplied_stack ? 32 : 1536, i << 16); }

int main(void) {
    struct rlimit limit;
    pthread_attr_t attributes;
    getrlimit(RLIMIT_STACK, &limit);
    if (limit.rlim_cur < 8 << 20 || limit.rlim_cur == RLIM_INFINITY)
        SKIP("needs ulimit -s 8192");
    join_threads(start_threads(THREAD_COUNT, use_stack));
    check_bounds();
    for (int round = 0; round < 4; round++) {
        supplied_stack =
            mmap(NULL, SUPPLIED_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pthread_attr_init(&attributes);
        CHECK_EQ(pthread_attr_setstack(&attributes, supplied_stack, SUPPLIED_SIZE), 0);
        join_threads(start_threads_with_attributes(1, use_stack, &attributes));
        mprotect(supplied_stack, SUPPLIED_SIZE, PROT_NONE); // after join, nothing may touch it
    }
}
