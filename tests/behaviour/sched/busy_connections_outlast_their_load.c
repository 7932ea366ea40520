// Connections that have kept every CPU busy still wake their threads afterwards: beside a thread
// that makes no calls, after the descriptor table has grown, and once the process has been idle.
// Under vtshim the load moves them to the pollers of single slots.
#include "harness.h"

constexpr int PAIR_COUNT = 24;
constexpr int LOAD_ROUND_COUNT = 300;
constexpr int HIGH_FD = 1020;

static int pairs[PAIR_COUNT][2];
static pthread_barrier_t barrier;
static int finished_count;

static void exchange_bytes(int index, int round_count) {
    int fd = pairs[index / 2][index % 2];
    for (int round = 0; round < round_count; round++) {
        write_byte(fd, (char)(round + index));
        CHECK_EQ(read_byte(fd), (char)(round + (index ^ 1)));
    }
}

static void run_connection(int index) {
    exchange_bytes(index, LOAD_ROUND_COUNT);
    if (index == 0)
        CHECK_EQ(dup2(pairs[0][0], HIGH_FD), HIGH_FD);
    exchange_bytes(index, LOAD_ROUND_COUNT / 10);
    ADD(finished_count, 1);
    while (index == 0 && LOAD(finished_count) < 2 * PAIR_COUNT) {
    }
    pthread_barrier_wait(&barrier);
    sleep_ms(index % 2 ? 30 : 0);
    exchange_bytes(index, 2);
}

int main(void) {
    thread_group idle_threads = start_idle_threads(1);
    for (int i = 0; i < PAIR_COUNT; i++)
        open_tcp_pair(pairs[i]);
    CHECK_EQ(pthread_barrier_init(&barrier, nullptr, 2 * PAIR_COUNT), 0);
    join_threads(start_threads(2 * PAIR_COUNT, run_connection));
    stop_idle_threads(idle_threads);
}
