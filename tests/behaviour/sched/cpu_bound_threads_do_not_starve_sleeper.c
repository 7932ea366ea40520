// While more threads than cores compute (and call malloc) without blocking, a sleeper still wakes.
#include "harness.h"

static int stop, started_count;

static void allocate_continuously(int i) {
    ADD(started_count, 1);
    while (!LOAD(stop)) {
        char *volatile block = malloc(4096);
        memset(block, i, 4096);
        free(block);
    }
}

static void sleep_repeatedly(int i) {
    long start_time = get_time_ms();
    for (int round = 0; round < 30; round++)
        sleep_ms(5);
    long elapsed_ms = get_time_ms() - start_time;
    STORE(stop, 1);
    CHECK(elapsed_ms >= 30 * 5, "30 sleeps of 5 ms took %ld ms", elapsed_ms);
}

int main(void) {
    int thread_count = get_oversubscribed_count();
    thread_group cpu_bound_threads = start_threads(thread_count, allocate_continuously);
    WAIT_UNTIL(LOAD(started_count) == thread_count, "%d of %d CPU-bound threads ever ran",
               LOAD(started_count), thread_count);
    run_in_thread(sleep_repeatedly);
    join_threads(cpu_bound_threads);
}
