// 1,000 threads blocked in flock stall no other thread. Once they have returned and the spare
// carriers have been idle for VTSHIM_KEEPALIVE, the kernel threads that they needed have exited.
//
// environment: VTSHIM_KEEPALIVE=20ms
#include "harness.h"
#include "support/message_exchange.h"
#include <sys/file.h>

enum { THREAD_COUNT = 1000 };
static int waiter_fd, locked_count;

static void take_shared_lock(int i) {
    announce_blocking();
    CHECK_EQ(flock(waiter_fd, LOCK_SH), 0);
    ADD(locked_count, 1);
}

int main(void) {
    int holder_fd = open(".", O_RDONLY);
    CHECK_EQ(flock(holder_fd, LOCK_EX), 0);
    waiter_fd = open(".", O_RDONLY);
    thread_group group = start_threads(THREAD_COUNT, take_shared_lock);
    wait_until_blocked(THREAD_COUNT);
    exchange_messages();
    CHECK_EQ(LOAD(locked_count), 0);
    close(holder_fd);
    join_threads(group);
    WAIT_UNTIL(count_kernel_threads() < MAX_KERNEL_THREADS, "%ld kernel threads remain",
               count_kernel_threads());
}
