// Reads of a file return the requested count, even when it is only partly cached. Reads of a
// FIFO and of inotify, which have no non-blocking form of their own, wait for data.
#include "harness.h"
#include <sys/inotify.h>

enum { SIZE = 4 << 20 };
static char data[SIZE], received[SIZE];
static int fifo, inotify_fd;

static void read_half_cached_file(int i) {
    int fd = open("file", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0);
    memset(data, 'd', SIZE);
    CHECK(write(fd, data, SIZE) == SIZE && !fsync(fd) && !lseek(fd, 0, SEEK_SET));
    CHECK_EQ(posix_fadvise(fd, SIZE / 2, 0, POSIX_FADV_DONTNEED), 0);
    CHECK(read(fd, received, SIZE) == SIZE && !memcmp(received, data, SIZE));
    CHECK_EQ(read(fd, received, SIZE), 0);
    CHECK_EQ(poll(&(struct pollfd){fd, POLLIN}, 1, -1), 1);
}

static void read_fifo_or_inotify(int i) {
    struct inotify_event events[8];
    announce_blocking();
    if (i)
        CHECK_EQ(read_byte(fifo), 'x');
    else
        CHECK(read(inotify_fd, events, sizeof events) > 0 && events[0].mask == IN_CREATE);
}

int main(void) {
    CHECK(!mkfifo("fifo", 0600) && (fifo = open("fifo", O_RDWR)) >= 0);
    CHECK(inotify_add_watch(inotify_fd = inotify_init(), ".", IN_CREATE) >= 0);
    thread_group group = start_threads(MANY_THREADS, read_fifo_or_inotify);
    wait_until_parked(MANY_THREADS);
    run_in_thread(read_half_cached_file);
    for (int i = 1; i < MANY_THREADS; i++)
        write_byte(fifo, 'x');
    join_threads(group);
}
