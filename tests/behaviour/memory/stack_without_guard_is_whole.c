// A stack that has no guard can be used to its last byte, even where a guarded one has just been.
#include "harness.h"

// THREAD_COUNT stacks are more than glibc caches.
enum { STACK_SIZE = 1 << 20, GUARD_SIZE = 4096, THREAD_COUNT = 64 };

static void touch_lowest_byte(int i) {
    pthread_attr_t attributes;
    void *stack_base;
    size_t size;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &stack_base, &size));
    *(volatile char *)stack_base = 1;
}

static void use_stacks(int count, size_t size, size_t guard) {
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, size) &&
          !pthread_attr_setguardsize(&attributes, guard));
    join_threads(start_threads_with_attributes(count, touch_lowest_byte, &attributes));
}

int main(void) {
    use_stacks(THREAD_COUNT, STACK_SIZE, GUARD_SIZE);
    use_stacks(THREAD_COUNT, STACK_SIZE + GUARD_SIZE, 0);
}
