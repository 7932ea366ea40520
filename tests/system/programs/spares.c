// spares stay|retire: makes vtshim start spare carriers, leaves them idle, and counts them.
#include "harness.h"
#include <sys/file.h>

enum { THREAD_COUNT = 2 * MAX_KERNEL_THREADS };

static void acquire_shared_lock(int index) {
    int fd = open(".", O_RDONLY);
    announce_blocking();
    CHECK_EQ(flock(fd, LOCK_SH), 0);
}

int main(int argc, char **argv) {
    int holder_fd = open(".", O_RDONLY);
    CHECK(argc == 2 && !flock(holder_fd, LOCK_EX));
    thread_group threads = start_threads(THREAD_COUNT, acquire_shared_lock);
    wait_until_blocked(THREAD_COUNT);
    WAIT_UNTIL(count_kernel_threads() >= THREAD_COUNT);
    close(holder_fd);
    join_threads(threads);
    if (!strcmp(argv[1], "retire")) {
        WAIT_UNTIL(count_kernel_threads() < MAX_KERNEL_THREADS);
    } else {
        sleep_ms(300);
        CHECK(count_kernel_threads() >= MAX_KERNEL_THREADS, "%ld kernel threads remain",
              count_kernel_threads());
    }
}
