// setgid and setuid, called from one thread while others are blocked or busy, change every task of
// the process.
#include "harness.h"
#include <sys/file.h>

enum { THREAD_COUNT = 40, NOBODY = 65534 };
static int pipe_fds[2], has_dropped;

static void block_then_check_ids(int i) {
    int lock = i % 4 == 1 ? open(".", O_RDONLY) : -1;
    announce_blocking();
    if (i == 0)
        while (!LOAD(has_dropped)) {
        }
    else if (lock >= 0)
        CHECK_EQ(flock(lock, LOCK_SH), 0);
    else
        read_byte(pipe_fds[0]);
    CHECK_EQ(syscall(SYS_geteuid), NOBODY);
    CHECK_EQ(syscall(SYS_getegid), NOBODY);
}

static void drop_privileges(int i) {
    if (setgid(NOBODY) && (errno == EINVAL || errno == EPERM))
        SKIP("needs a root that can change ids");
    CHECK_EQ(setuid(NOBODY), 0);
    STORE(has_dropped, 1);
}

// A task that was already exiting is left as it is.
static bool is_exiting(const char *stat_path) {
    enum { STATE_FIELD = 3, FLAGS_FIELD = 9, PF_EXITING = 4 };
    char text[256] = "";
    int fd = open(stat_path, O_RDONLY);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return true;
    const char *separator = strrchr(text, ')') + 1;
    for (int field = STATE_FIELD; field < FLAGS_FIELD; field++)
        separator = strchr(separator + 1, ' ');
    return parse_number(separator) & PF_EXITING;
}

// Only another process sees the kernel's own list of tasks.
static void check_parent_tasks(void) {
    char task_directory[32];
    int task_count = 0;
    snprintf(task_directory, sizeof task_directory, "/proc/%d/task", getppid());
    DIR *directory = opendir(task_directory);
    CHECK(directory);
    for (struct dirent *entry; (entry = readdir(directory));) {
        char path[320];
        snprintf(path, sizeof path, "%s/%s/status", task_directory, entry->d_name);
        long uid = read_status_field(path, "Uid:"), gid = read_status_field(path, "Gid:");
        if (entry->d_name[0] == '.' || uid < 0 || gid < 0)
            continue;
        snprintf(path, sizeof path, "%s/%s/stat", task_directory, entry->d_name);
        CHECK((uid == NOBODY && gid == NOBODY) || is_exiting(path), "task %s has uid %ld, gid %ld",
              entry->d_name, uid, gid);
        task_count++;
    }
    CHECK(task_count > 0);
}

int main(void) {
    if (geteuid())
        SKIP("needs root");
    int lock = open(".", O_RDONLY);
    CHECK(!pipe(pipe_fds) && !flock(lock, LOCK_EX));
    thread_group group = start_threads(THREAD_COUNT, block_then_check_ids);
    WAIT_UNTIL(LOAD(blocking_count) == THREAD_COUNT);
    sleep_ms(50);
    run_in_thread(drop_privileges);
    CHECK_EQ(reap_child(start_child(check_parent_tasks)), 0);
    close(lock);
    for (int i = 0; i < THREAD_COUNT; i++)
        write_byte(pipe_fds[1], 'x');
    join_threads(group);
    CHECK_ERRNO(setuid(0), EPERM);
}
