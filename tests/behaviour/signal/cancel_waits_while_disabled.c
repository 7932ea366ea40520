// A cancellation interrupts neither a read while it is disabled nor a wait for a mutex. It acts at
// the next cancellation point, even a write that would not block, which then writes nothing.
#include "harness.h"

enum { THREAD_COUNT = 40 };
static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;
static int input[2], output[2], returned_count;

static void block_then_write(int i) {
    announce_blocking();
    if (i % 2) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        read_byte(input[0]);
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    } else {
        CHECK(!pthread_mutex_lock(&held_mutex) && !pthread_mutex_unlock(&held_mutex));
    }
    ADD(returned_count, 1);
    write_byte(output[1], 'x');
}

int main(void) {
    char byte;
    open_unix_pair(input);
    open_unix_pair(output);
    pthread_mutex_lock(&held_mutex);
    thread_group group = start_threads(THREAD_COUNT, block_then_write);
    wait_until_parked(THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(pthread_cancel(group.threads[i].id), 0);
    wait_until_blocked(0);
    CHECK_EQ(LOAD(returned_count), 0);
    pthread_mutex_unlock(&held_mutex);
    for (int i = 0; i < THREAD_COUNT / 2; i++)
        write_byte(input[1], 'x');
    for (int i = 0; i < THREAD_COUNT; i++)
        join_cancelled_thread(group.threads[i].id);
    CHECK_EQ(returned_count, THREAD_COUNT);
    CHECK_ERRNO(recv(output[0], &byte, 1, MSG_DONTWAIT), EAGAIN);
}
