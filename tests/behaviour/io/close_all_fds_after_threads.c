// A daemon may close every descriptor from 3 up after threads exist; blocking I/O still works
// afterwards.
#include "harness.h"

static int sockets[MANY_THREADS][2];
static pthread_barrier_t barrier;

static void read_each_round(int i) {
    for (int round = 0; round < 3; round++) {
        pthread_barrier_wait(&barrier);
        sleep_ms(1);
        announce_blocking();
        CHECK_EQ(read_byte(sockets[i][0]), 'a' + round);
        pthread_barrier_wait(&barrier);
    }
}

int main(void) {
    pthread_barrier_init(&barrier, NULL, MANY_THREADS + 1);
    thread_group group = start_threads(MANY_THREADS, read_each_round);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < MANY_THREADS; i++)
            open_unix_pair(sockets[i]);
        if (round)
            CHECK_EQ(sockets[0][0], 3);
        pthread_barrier_wait(&barrier);
        wait_until_parked(MANY_THREADS);
        for (int i = 0; i < MANY_THREADS; i++)
            write_byte(sockets[i][1], 'a' + round);
        pthread_barrier_wait(&barrier);
        long max_fd = sysconf(_SC_OPEN_MAX);
        if (round == 0)
            for (int fd = 3; fd < max_fd && fd < 1 << 20; fd++)
                close(fd);
        else
            closefrom(3);
    }
    join_threads(group);
}
