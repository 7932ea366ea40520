// Overflowing a thread's stack faults at its guard page; the handler runs on that thread's own
// alternate stack and can siglongjmp back out.
#include "harness.h"
#include <setjmp.h>

enum { THREAD_COUNT = 24, STACK_SIZE = 256 << 10, ALTERNATE_SIZE = 128 << 10 };
static __thread sigjmp_buf recovery_point;
static __thread char *volatile alternate_stack, *volatile deepest_frame;

static void recover_from_overflow(int sig) {
    char local;
    CHECK(&local > alternate_stack && &local < alternate_stack + ALTERNATE_SIZE,
          "the handler ran on another stack");
    siglongjmp(recovery_point, 1);
}

__attribute__((noinline)) static int recurse(int depth) {
    volatile char frame[512];
    frame[0] = depth;
    deepest_frame = __builtin_frame_address(0);
    return depth < 1 << 24 ? recurse(depth + 1) + frame[0] : 0;
}

static void overflow_stack(int i) {
    stack_t current_stack;
    CHECK(!sigaltstack(NULL, &current_stack) && current_stack.ss_flags == SS_DISABLE,
          "a new thread has an alternate stack");
    alternate_stack = malloc(ALTERNATE_SIZE);
    CHECK_EQ(sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = ALTERNATE_SIZE}, NULL), 0);
    for (volatile int round = 0; round < 3; round++) {
        sleep_ms(3);
        if (!sigsetjmp(recovery_point, 1))
            CHECK(0, "no fault; the recursion returned %d", recurse(0));
        long used = (char *)&current_stack - deepest_frame;
        CHECK(used > STACK_SIZE * 3 / 4, "faulted after only %ld bytes", used);
        CHECK(!sigaltstack(NULL, &current_stack) && current_stack.ss_sp == alternate_stack &&
              current_stack.ss_flags == 0);
    }
}

int main(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    set_signal_handler(SIGSEGV, recover_from_overflow, SA_ONSTACK);
    join_threads(start_threads_with_attributes(THREAD_COUNT, overflow_stack, &attributes));
}
