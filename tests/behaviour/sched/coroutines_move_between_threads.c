// A ucontext coroutine may block, be resumed by another thread, and have its stack in a local
// array of a thread that is blocked.
#include "harness.h"
#include <ucontext.h>

enum { THREAD_COUNT = 8, STEP_COUNT = 4, STACK_SIZE = 64 << 10 };
static struct {
    ucontext_t context, caller_context;
    pid_t resumer_tid;
    int step_count;
} coroutines[THREAD_COUNT];

static void run_coroutine(int i) {
    volatile char pattern[STACK_SIZE / 2];
    for (int k = 0; k < ARRAY_SIZE(pattern); k++)
        pattern[k] = k + i;
    for (;; coroutines[i].step_count++) {
        sleep_ms(2);
        CHECK_EQ(gettid(), coroutines[i].resumer_tid);
        for (int k = 0; k < ARRAY_SIZE(pattern); k++)
            CHECK_EQ(pattern[k], (char)(k + i));
        CHECK_EQ(swapcontext(&coroutines[i].context, &coroutines[i].caller_context), 0);
    }
}

static void *resume_coroutine(void *index) {
    long i = (long)index;
    coroutines[i].resumer_tid = gettid();
    CHECK_EQ(swapcontext(&coroutines[i].caller_context, &coroutines[i].context), 0);
    return NULL;
}

static void own_coroutine(int i) {
    char stack[STACK_SIZE];
    CHECK_EQ(getcontext(&coroutines[i].context), 0);
    coroutines[i].context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutines[i].context, (void (*)(void))run_coroutine, 1, i);
    resume_coroutine((void *)(long)i);
    for (int round = 0; round < STEP_COUNT; round++) {
        pthread_t other;
        CHECK(!pthread_create(&other, NULL, resume_coroutine, (void *)(long)i) &&
              !pthread_join(other, NULL));
    }
    CHECK_EQ(coroutines[i].step_count, STEP_COUNT);
}

int main(void) { join_threads(start_threads(THREAD_COUNT, own_coroutine)); }
