// Asynchronous cancellation ends threads that call nothing, and threads that wait for a mutex,
// and runs their clean-up handlers.
#include "harness.h"

static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;
static int started_count, cleanup_count, never_set;

static void count_cleanup(void *unused) { ADD(cleanup_count, 1); }

static void spin_or_lock(int i) {
    pthread_cleanup_push(count_cleanup, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    ADD(started_count, 1);
    if (i % 2)
        pthread_mutex_lock(&held_mutex);
    else
        while (!LOAD(never_set)) {
        }
    pthread_cleanup_pop(0);
}

int main(void) {
    int thread_count = get_oversubscribed_count();
    pthread_mutex_lock(&held_mutex);
    thread_group group = start_threads(thread_count, spin_or_lock);
    WAIT_UNTIL(LOAD(started_count) == thread_count);
    sleep_ms(20);
    cancel_threads(group);
    CHECK_EQ(cleanup_count, thread_count);
}
