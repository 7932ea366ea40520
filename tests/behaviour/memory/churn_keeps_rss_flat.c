// Creating and detaching 100,000 threads that use TLS and malloc leaks no memory.
#include "harness.h"

enum {
    TOTAL_THREADS = 100000,
    ROUND_COUNT = 10,
    CREATOR_COUNT = 2,
    MAX_LIVE_THREADS = 32,
    MAX_GROWTH_KB = 8192
};
static __thread char *volatile scratch;
static sem_t slots[CREATOR_COUNT];

static void *use_tls_and_exit(void *slot) {
    scratch = malloc(200);
    free(scratch);
    sem_post(slot);
    return NULL;
}

static void create_threads(int i) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (int k = 0; k < TOTAL_THREADS / ROUND_COUNT / CREATOR_COUNT; k++) {
        pthread_t thread;
        sem_wait(&slots[i]);
        CHECK_EQ(pthread_create(&thread, &attributes, use_tls_and_exit, &slots[i]), 0);
    }
}

int main(void) {
    long initial_kb = 0;
    for (int i = 0; i < CREATOR_COUNT; i++)
        sem_init(&slots[i], 0, MAX_LIVE_THREADS);
    for (int round = 0; round < ROUND_COUNT; round++) {
        join_threads(start_threads(CREATOR_COUNT, create_threads));
        if (round == 0)
            initial_kb = read_status_field("/proc/self/status", "VmRSS:");
    }
    for (int i = 0; i < CREATOR_COUNT * MAX_LIVE_THREADS; i++)
        sem_wait(&slots[i % CREATOR_COUNT]);
    long final_kb = read_status_field("/proc/self/status", "VmRSS:");
    CHECK(initial_kb > 0 && final_kb - initial_kb < MAX_GROWTH_KB, "RSS grew from %ld to %ld kB",
          initial_kb, final_kb);
}
