// A program whose only threads come from thrd_create has them park like any others.
#include "harness.h"
#include <threads.h>

static mtx_t lock;
static cnd_t changed;
static tss_t key;
static int is_released, destroyed_count;

static void destroy_value(void *value) { ADD(destroyed_count, 1); }

static int wait_for_start(void *index) {
    CHECK_EQ(tss_set(key, &index), thrd_success);
    CHECK_EQ(thrd_sleep(&(struct timespec){0, 1000000}, NULL), 0);
    mtx_lock(&lock);
    announce_blocking();
    while (!is_released)
        cnd_wait(&changed, &lock);
    mtx_unlock(&lock);
    CHECK(tss_get(key) == &index);
    return (long)index;
}

int main(void) {
    thrd_t threads[MANY_THREADS];
    CHECK(!mtx_init(&lock, mtx_plain) && !cnd_init(&changed) && !tss_create(&key, destroy_value));
    for (long i = 0; i < MANY_THREADS; i++)
        CHECK_EQ(thrd_create(&threads[i], wait_for_start, (void *)i), thrd_success);
    wait_until_parked(MANY_THREADS);
    mtx_lock(&lock);
    is_released = 1;
    cnd_broadcast(&changed);
    mtx_unlock(&lock);
    for (int i = 0, result; i < MANY_THREADS; i++)
        CHECK(thrd_join(threads[i], &result) == thrd_success && result == i);
    CHECK_EQ(destroyed_count, MANY_THREADS);
}
