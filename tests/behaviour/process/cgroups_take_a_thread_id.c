// A cgroup's lists of threads and of processes accept the id of a live thread.
#include "harness.h"
#include <sys/mount.h>
#include <sys/uio.h>

static pid_t exited_tid;

// Returns the error number, or 0.
static int write_id(const char *path, const char *format, pid_t id) {
    char text[32];
    int fd = open(path, O_RDWR), length = snprintf(text, sizeof text, format, id);
    CHECK(fd >= 0 && read(fd, &(char){}, 1) == 1);
    long result = writev(fd, (struct iovec[]){{text, 1}, {text + 1, length - 1}}, 2);
    int error = result < 0 ? errno : 0;
    CHECK((error || result == length) && !close(fd));
    return error;
}

static void move_self(int) {
    exited_tid = gettid();
    CHECK_EQ(write_id("groups/cgroup.procs", "%d", gettid()), 0);
    CHECK_EQ(write_id("groups/tasks", "%d x", gettid()), EINVAL);
    CHECK_EQ(write_id("groups/tasks", " %d\n", gettid()), 0);
    CHECK_EQ(write_id("groups/tasks", "%d\n", 0), 0);
}

int main(void) {
    // The hierarchy has no controller and no subgroup, so it ends with this mount namespace.
    if (unshare(CLONE_NEWNS) || mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) ||
        mkdir("groups", 0700) || mount("none", "groups", "cgroup", 0, "none,name=behaviour"))
        SKIP("cannot mount a cgroup hierarchy");
    run_in_thread(move_self);
    WAIT_UNTIL(write_id("groups/tasks", "%d", exited_tid) == ESRCH);
}
