// A handler that interrupts a computation starts with the default rounding mode, and may block
// and use the floating-point registers without changing the computation's result.
//
// flags: -frounding-math -lm
#include "harness.h"
#include <fenv.h>

enum { THREAD_COUNT = 4, SIGNAL_COUNT = 20 };
static __thread int thread_index;
static int started_count, handled_counts[THREAD_COUNT], done;

static double sum_harmonic_series(int term_count) {
    double sum = 0;
    for (int k = 1; k <= term_count; k++)
        sum += 1.0 / k;
    return sum;
}

static void clobber_registers(int sig) {
    CHECK_EQ(fegetround(), FE_TONEAREST);
    fesetround(FE_DOWNWARD);
    usleep(100);
    CHECK(sum_harmonic_series(100 + thread_index) > 5);
    ADD(handled_counts[thread_index], 1);
}

static void compute_repeatedly(int i) {
    volatile int term_count = 100000 + i;
    thread_index = i;
    fesetround(FE_UPWARD);
    double expected = sum_harmonic_series(term_count);
    ADD(started_count, 1);
    while (!LOAD(done))
        CHECK(sum_harmonic_series(term_count) == expected);
}

int main(void) {
    set_signal_handler(SIGUSR1, clobber_registers, 0);
    thread_group group = start_threads(THREAD_COUNT, compute_repeatedly);
    WAIT_UNTIL(LOAD(started_count) == THREAD_COUNT);
    for (int sent = 1; sent <= SIGNAL_COUNT; sent++) {
        for (int i = 0; i < THREAD_COUNT; i++)
            CHECK_EQ(pthread_kill(group.threads[i].id, SIGUSR1), 0);
        for (int i = 0; i < THREAD_COUNT; i++)
            WAIT_UNTIL(LOAD(handled_counts[i]) == sent);
    }
    STORE(done, 1);
    join_threads(group);
}
