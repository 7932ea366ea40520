// pthread_cancel ends a thread blocked in read, cond_wait or sleep: cleanup handlers run innermost
// first (with the mutex held, for cond_wait), no data is consumed, and join sees PTHREAD_CANCELED.
#include "harness.h"

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never_signalled = PTHREAD_COND_INITIALIZER;
static int sockets[2], cleanup_order[MANY_THREADS];

static void run_inner_cleanup(void *arg) {
    long i = (long)arg;
    if (i % 3 == 1)
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    sleep_ms(1);
    cleanup_order[i] = cleanup_order[i] * 10 + 1;
}

static void run_outer_cleanup(void *arg) {
    cleanup_order[(long)arg] = cleanup_order[(long)arg] * 10 + 2;
}

static void block_with_cleanup(int i) {
    pthread_cleanup_push(run_outer_cleanup, (void *)(long)i);
    pthread_cleanup_push(run_inner_cleanup, (void *)(long)i);
    if (i % 3 == 1)
        pthread_mutex_lock(&mutex);
    announce_blocking();
    if (i % 3 == 0)
        read_byte(sockets[0]);
    if (i % 3 == 1)
        for (;;)
            pthread_cond_wait(&never_signalled, &mutex);
    if (i % 3 == 2)
        sleep(60);
    CHECK(0, "variant %d returned", i % 3);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
}

int main(void) {
    open_unix_pair(sockets);
    thread_group group = start_threads(MANY_THREADS, block_with_cleanup);
    wait_until_parked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(pthread_cancel(group.threads[i].id), 0);
    for (int i = 0; i < MANY_THREADS; i++) {
        void *result;
        CHECK_EQ(pthread_join(group.threads[i].id, &result), 0);
        CHECK_EQ(result, PTHREAD_CANCELED);
        CHECK_EQ(cleanup_order[i], 12);
    }
    write_byte(sockets[1], 'x');
    CHECK_EQ(read_byte(sockets[0]), 'x');
}
