// __thread data, errno, pthread keys, the locale and pthread_self stay with a thread across
// blocking, and a new thread starts with fresh ones.
#include "harness.h"
#include <locale.h>

enum { ROUND_COUNT = 3 };
static __thread volatile int tls_value = -7;
static __thread volatile char zeroed[8192];
static pthread_t (*volatile get_self)(void) = pthread_self; // defeats caching by the compiler
static pthread_key_t key;
static int pipes[MANY_THREADS][2], destroyed_count;

static void destroy_value(void *value) {
    CHECK_EQ((long)value, tls_value + 1);
    ADD(destroyed_count, 1);
}

static void check_thread_state(int i) {
    CHECK_EQ(tls_value, -7);
    CHECK_EQ(zeroed[5000], 0);
    CHECK_EQ(pthread_getspecific(key), NULL);
    CHECK_EQ(uselocale(NULL), LC_GLOBAL_LOCALE);
    pthread_t own_id = get_self();
    locale_t locale = newlocale(LC_ALL_MASK, i % 2 ? "C.UTF-8" : "C", NULL);
    if (!locale)
        SKIP("no C.UTF-8 locale");
    uselocale(locale);
    tls_value = i;
    zeroed[5000] = 1;
    pthread_setspecific(key, (void *)(i + 1L));
    for (int round = 0; round < ROUND_COUNT; round++) {
        errno = 1000 + i;
        announce_blocking();
        read_byte(pipes[i][0]);
        CHECK_EQ(errno, 1000 + i);
        CHECK_EQ(tls_value, i);
        CHECK_EQ(pthread_getspecific(key), i + 1);
        CHECK_EQ(MB_CUR_MAX > 1, i % 2);
        CHECK(pthread_equal(get_self(), own_id));
    }
}

int main(void) {
    pthread_key_create(&key, destroy_value);
    for (int i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(pipe(pipes[i]), 0);
    for (int generation = 1; generation <= 2; generation++) {
        thread_group group = start_threads(MANY_THREADS, check_thread_state);
        for (int round = 0; round < ROUND_COUNT; round++) {
            wait_until_parked(MANY_THREADS);
            for (int i = 0; i < MANY_THREADS; i++)
                write_byte(pipes[i][1], 'x');
        }
        join_threads(group);
        CHECK_EQ(destroyed_count, generation * MANY_THREADS);
    }
    CHECK_EQ(tls_value, -7);
}
