// An ioctl on one anonymous file changes nothing for others, although they all have one inode.
#include "harness.h"
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

constexpr unsigned long INOTIFY_IOC_SETNEXTWD = _IOW('I', 0, int);
constexpr int THREAD_COUNT = MAX_KERNEL_THREADS + 8;
static int event_fds[THREAD_COUNT];

static void read_event(int index) {
    eventfd_t value;
    announce_blocking();
    CHECK_EQ(eventfd_read(event_fds[index], &value), 0);
}

int main(void) {
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK((event_fds[i] = eventfd(0, 0)) >= 0);
    int inotify_fd = inotify_init();
    thread_group idle_threads = start_idle_threads(1);
    if (ioctl(inotify_fd, INOTIFY_IOC_SETNEXTWD, 5))
        SKIP("the kernel lacks INOTIFY_IOC_SETNEXTWD");

    thread_group readers = start_threads(THREAD_COUNT, read_event);
    wait_until_parked(THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(eventfd_write(event_fds[i], 1), 0);
    join_threads(readers);
    stop_idle_threads(idle_threads);
}
