// Blocking calls, inline or through libc, need under 2 KB of stack: they work on a nearly full
// minimum-size thread stack, on a 4 KB makecontext stack and on a small alternate signal stack, and
// write nothing below them.
//
// flags: -Wl,-z,now
#include "harness.h"
#include <alloca.h>
#include <limits.h>
#include <ucontext.h>

enum { THREAD_COUNT = 8, FREE_STACK_SIZE = 2048, CANARY_SIZE = 16 << 10 };
static __thread int success_count;

__attribute__((noinline)) static void make_calls(int unused) {
    struct timespec duration = {0, 1000000};
    long result = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&duration), "S"(0L) : "rcx", "r11", "memory");
    success_count += !result && !nanosleep(&duration, NULL) &&
                     !syscall(SYS_nanosleep, &duration, NULL) && !poll(NULL, 0, 1);
}

static stack_t allocate_stack_above_canary(size_t size) {
    char *block = memset(malloc(CANARY_SIZE + size), 0x5a, CANARY_SIZE);
    return (stack_t){.ss_sp = block + CANARY_SIZE, .ss_size = size};
}

static void check_canary(stack_t stack, const char *stack_name) {
    for (int k = CANARY_SIZE; k > 0; k--)
        CHECK(((char *)stack.ss_sp)[-k] == 0x5a, "a write %d bytes below the %s stack", k,
              stack_name);
}

__attribute__((noinline)) static void call_when_nearly_full(char *stack_base) {
    volatile char *filler =
        alloca((char *)__builtin_frame_address(0) - stack_base - FREE_STACK_SIZE);
    filler[0] = 0;
    make_calls(0);
    CHECK_EQ(filler[0], 0);
}

static void call_on_each_stack(int i) {
    static __thread ucontext_t caller_context, small_context;
    stack_t own_stack,
        small_stack = allocate_stack_above_canary(4096),
        alternate_stack = allocate_stack_above_canary(sysconf(_SC_MINSIGSTKSZ) + FREE_STACK_SIZE);
    pthread_attr_t attributes;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &own_stack.ss_sp, &own_stack.ss_size));
    call_when_nearly_full(own_stack.ss_sp);
    getcontext(&small_context);
    small_context.uc_stack = small_stack;
    small_context.uc_link = &caller_context;
    makecontext(&small_context, (void (*)(void))make_calls, 1, 0);
    CHECK_EQ(swapcontext(&caller_context, &small_context), 0);
    check_canary(small_stack, "makecontext");
    CHECK(!sigaltstack(&alternate_stack, NULL) && !raise(SIGUSR1));
    check_canary(alternate_stack, "alternate");
    CHECK_EQ(success_count, 3);
}

int main(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN), 0);
    set_signal_handler(SIGUSR1, make_calls, SA_ONSTACK);
    join_threads(start_threads_with_attributes(THREAD_COUNT, call_on_each_stack, &attributes));
}
