// While many threads per core read sockets that always have data, every one of them is scheduled,
// and a mostly idle pair of threads still completes its round trips.
#include "harness.h"

enum { READERS_PER_CPU = 100, MAX_READERS = 200, ROUND_TRIP_COUNT = 3 };
static int stop, started_count, reader_count, echo_sockets[2];
static pthread_barrier_t start_barrier;

static void read_continuously(int i) {
    int sockets[2];
    open_unix_pair(sockets);
    write_byte(sockets[1], 'x');
    pthread_barrier_wait(&start_barrier);
    ADD(started_count, 1);
    while (!LOAD(stop)) {
        write_byte(sockets[1], 'x');
        read_byte(sockets[0]);
    }
}

static void echo_bytes(int i) {
    for (int round = 0; round < ROUND_TRIP_COUNT; round++)
        write_byte(echo_sockets[1], read_byte(echo_sockets[1]));
}

static void send_requests(int i) {
    pthread_barrier_wait(&start_barrier);
    WAIT_UNTIL(LOAD(started_count) == reader_count, "%d of %d readers ever ran",
               LOAD(started_count), reader_count);
    for (int round = 0; round < ROUND_TRIP_COUNT; round++) {
        write_byte(echo_sockets[0], round);
        CHECK_EQ(read_byte(echo_sockets[0]), round);
    }
    STORE(stop, 1);
}

int main(void) {
    cpu_set_t cpus;
    CHECK_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    reader_count = READERS_PER_CPU * CPU_COUNT(&cpus) < MAX_READERS
                       ? READERS_PER_CPU * CPU_COUNT(&cpus)
                       : MAX_READERS;
    open_unix_pair(echo_sockets);
    pthread_barrier_init(&start_barrier, NULL, reader_count + 1);
    thread_group echo_thread = start_threads(1, echo_bytes),
                 readers = start_threads(reader_count, read_continuously);
    run_in_thread(send_requests);
    join_threads(echo_thread);
    join_threads(readers);
}
