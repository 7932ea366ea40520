// Threads that compute between requests keep their connections, and descriptor numbers stay
// consecutive. Under vtshim there are enough of both for several pollers, and the computing makes
// threads and their descriptors move between them.
//
// environment: VTSHIM_CARRIERS=16
#include "harness.h"

constexpr int PAIR_COUNT = 40;
constexpr int ROUND_COUNT = 10;
constexpr long COMPUTE_ITERATIONS = 100'000;

static int pairs[PAIR_COUNT][2];

static void compute(void) {
    for (volatile long i = 0; i < COMPUTE_ITERATIONS; i++) {
    }
}

static void exchange_bytes(int index) {
    int fd = pairs[index / 2][index % 2];
    for (char round = 0; round < ROUND_COUNT; round++) {
        write_byte(fd, round);
        CHECK_EQ(read_byte(fd), round);
        compute();
    }
}

int main(void) {
    CHECK_EQ(close_range(3, ~0U, 0), 0);
    thread_group idle_threads = start_idle_threads(1);
    int first_fd = open_socket(AF_UNIX, SOCK_STREAM);
    for (int i = 1; i <= 2 * PAIR_COUNT; i++)
        CHECK_EQ(open_socket(AF_UNIX, SOCK_STREAM), first_fd + i);
    CHECK_EQ(close_range(first_fd, first_fd + 2 * PAIR_COUNT, 0), 0);

    for (int i = 0; i < PAIR_COUNT; i++)
        open_tcp_pair(pairs[i]);
    join_threads(start_threads(2 * PAIR_COUNT, exchange_bytes));
    stop_idle_threads(idle_threads);
}
