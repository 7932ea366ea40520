// A child forked from a thread has that thread only, can start threads of its own, and does not
// disturb the parent's blocked threads.
#include "harness.h"

static __thread int marker;
static int sockets[MANY_THREADS][2], *ticks_in_child, stop;
static pid_t parent;

static void read_socket(int i) {
    announce_blocking();
    CHECK_EQ(read_byte(sockets[i][0]), getpid() == parent ? 'p' : 'c');
}

static void count_ticks(int i) {
    for (; !LOAD(stop); sleep_ms(1))
        if (getpid() != parent)
            ADD(*ticks_in_child, 1);
}

static thread_group block_readers(void) {
    for (int i = 0; i < MANY_THREADS; i++)
        open_unix_pair(sockets[i]);
    thread_group group = start_threads(MANY_THREADS, read_socket);
    wait_until_parked(MANY_THREADS);
    return group;
}

static void fork_and_check(int unused) {
    marker = 5;
    pid_t child = fork_checked();
    if (!child) {
        CHECK_EQ(marker, 5);
        CHECK_EQ(gettid(), getpid());
        for (int i = 0; i < MANY_THREADS; i++)
            close(sockets[i][0]), close(sockets[i][1]);
        thread_group group = block_readers();
        for (int i = 0; i < MANY_THREADS; i++)
            write_byte(sockets[i][1], 'c');
        join_threads(group);
        exit(0);
    }
    CHECK_EQ(reap_child(child), 0);
}

int main(void) {
    parent = getpid();
    ticks_in_child = map_shared_memory(sizeof(int));
    thread_group readers = block_readers(), tickers = start_threads(8, count_ticks);
    run_in_thread(fork_and_check);
    CHECK_EQ(*ticks_in_child, 0);
    STORE(stop, 1);
    for (int i = 0; i < MANY_THREADS; i++)
        write_byte(sockets[i][1], 'p');
    join_threads(readers);
    join_threads(tickers);
}
