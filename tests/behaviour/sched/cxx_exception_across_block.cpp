// A thread may block while unwinding and inside a catch; its exception in flight stays its own.
#include "harness.h"
#include <exception>

static int sockets[MANY_THREADS][2];

static void block_in_read(int i) {
    announce_blocking();
    read_byte(sockets[i][0]);
}

struct BlocksWhileUnwinding {
    int i;
    explicit BlocksWhileUnwinding(int index) : i(index) {}
    ~BlocksWhileUnwinding() {
        block_in_read(i);
        CHECK_EQ(std::uncaught_exceptions(), 1);
    }
};

static void throw_and_block(int i) {
    int caught = -1;
    try {
        try {
            BlocksWhileUnwinding guard{i};
            throw i;
        } catch (...) {
            block_in_read(i);
            CHECK_EQ(std::uncaught_exceptions(), 0);
            throw;
        }
    } catch (int value) {
        caught = value;
    }
    CHECK_EQ(caught, i);
    CHECK(!std::current_exception());
}

int main() {
    for (auto &fds : sockets)
        open_unix_pair(fds);
    thread_group group = start_threads(MANY_THREADS, throw_and_block);
    for (int round = 0; round < 2; round++) {
        wait_until_parked(MANY_THREADS);
        CHECK_EQ(std::uncaught_exceptions(), 0);
        for (auto &fds : sockets)
            write_byte(fds[1], 'x');
    }
    join_threads(group);
}
