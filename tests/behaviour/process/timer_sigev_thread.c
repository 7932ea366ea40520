// SIGEV_THREAD timer callbacks, which run on threads the C library makes for itself, can block and
// share locks with the program's threads.
//
// flags: -lrt
#include "harness.h"

enum { THREAD_COUNT = 40 };
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static __thread int is_new_thread = 1;
static int expiry_counts[THREAD_COUNT];

static void count_expiry(union sigval value) {
    CHECK_EQ(is_new_thread--, 1);
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    sleep_ms(1);
    expiry_counts[value.sival_int]++;
    pthread_cond_broadcast(&changed);
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void arm_and_wait(int i) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = count_expiry,
                             .sigev_value.sival_int = i};
    timer_t timer;
    is_new_thread = 0;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    for (int round = 1; round <= 3; round++) {
        CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 5000000}}, NULL), 0);
        pthread_mutex_lock(&mutex);
        while (expiry_counts[i] < round)
            pthread_cond_wait(&changed, &mutex);
        CHECK_EQ(expiry_counts[i], round);
        pthread_mutex_unlock(&mutex);
    }
    timer_delete(timer);
}

int main(void) { join_threads(start_threads(THREAD_COUNT, arm_and_wait)); }
