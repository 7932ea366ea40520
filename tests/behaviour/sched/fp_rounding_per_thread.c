// The floating-point rounding mode is per thread, survives blocking and is inherited by new
// threads.
//
// flags: -frounding-math -lm
#include "harness.h"
#include <fenv.h>
#include <math.h>

static const struct {
    int mode;
    long positive_result, negative_result;
} modes[] = {
    {FE_TONEAREST, 2, -2}, {FE_UPWARD, 2, -1}, {FE_DOWNWARD, 1, -2}, {FE_TOWARDZERO, 1, -1}};

static void *check_rounding(void *arg) {
    long mode_index = (long)arg;
    volatile double value = 1.5;
    volatile long double long_value = 1.5;
    CHECK_EQ(fegetround(), modes[mode_index].mode);
    CHECK_EQ(lrint(value), modes[mode_index].positive_result);
    CHECK_EQ(lrint(-value), modes[mode_index].negative_result);
    CHECK_EQ(lrintl(long_value), modes[mode_index].positive_result);
    CHECK_EQ(lrintl(-long_value), modes[mode_index].negative_result);
    return NULL;
}

static void set_mode_and_block(int i) {
    void *mode_index = (void *)(i % 4L);
    pthread_t child;
    fesetround(modes[i % 4].mode);
    for (int round = 0; round < 30; round++) {
        if (round % 2)
            sleep_ms(1);
        else
            sched_yield();
        check_rounding(mode_index);
    }
    CHECK_EQ(pthread_create(&child, NULL, check_rounding, mode_index), 0);
    pthread_join(child, NULL);
}

int main(void) {
    join_threads(start_threads(64, set_mode_and_block));
    check_rounding(0);
}
