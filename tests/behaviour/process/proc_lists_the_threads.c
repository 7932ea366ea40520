// The task directory in /proc lists exactly the program's threads, and its link count and the
// counts in stat and status agree, by every kind of path and descriptor. Reading them leaves
// threads parked. The ids in the list stay valid after a seccomp filter.
//
// prints: using kernel threads: the program installs a seccomp filter
#include "support/filters.h"
#include <sys/file.h>
#include <sys/stat.h>

constexpr int WORKER_COUNT = 2 * MAX_KERNEL_THREADS;
constexpr int THREAD_COUNT = WORKER_COUNT + 1;
static int tids[THREAD_COUNT], lock_fds[2], spinner_may_stop;
static pthread_t main_thread;

enum worker : int { SPINNER, LOCKER };

static void run_worker(int index) {
    tids[index] = gettid();
    announce_blocking();
    while (index == SPINNER && !LOAD(spinner_may_stop)) {
    }
    if (index == LOCKER)
        CHECK_EQ(flock(lock_fds[1], LOCK_EX), 0);
    read_byte(idle_pipe[0]);
}

static int open_checked(int anchor, const char *path) {
    int fd = openat(anchor, path, O_RDONLY);
    CHECK(fd >= 0, "%s", path);
    return fd;
}

static const char *read_and_close(int fd) {
    static char text[4096];
    ssize_t length = pread(fd, text, sizeof text - 1, 0);
    CHECK(length > 0 && !close(fd));
    text[length] = 0;
    return text;
}

static const char *find_stat_field(const char *text, int field) {
    for (text = strrchr(text, ')') + 1; field > 3; field--)
        text = strchr(text + 1, ' ');
    return text + 1;
}

static void check_stat(int fd, int id) {
    const char *text = read_and_close(fd);
    CHECK_EQ(parse_number(text), id);
    CHECK_EQ(parse_number(find_stat_field(text, 20)), THREAD_COUNT);
}

static void check_status(int fd) {
    CHECK_EQ(parse_number(strstr(read_and_close(fd), "Threads:") + 8), THREAD_COUNT);
}

static const char *format_id(const char *format, int id) {
    static char path[100];
    snprintf(path, sizeof path, format, id);
    return path;
}

static char get_state(int id) {
    return *find_stat_field(
        read_and_close(open_checked(AT_FDCWD, format_id("/proc/self/task/%d/stat", id))), 3);
}

// Both kinds of record have their length at byte 16. The name follows, after a type in the newer.
static void check_listing(int fd, int call_number, size_t capacity) {
    char records[4096];
    int listed_counts[THREAD_COUNT] = {}, entry_count = 0;
    for (long length; (length = syscall(call_number, fd, records, capacity));) {
        CHECK(length > 0 && length <= (long)capacity);
        for (unsigned short size; length;
             length -= size, memmove(records, records + size, length)) {
            memcpy(&size, records + 16, sizeof size);
            const char *name = records + 18 + (call_number == SYS_getdents64);
            CHECK_EQ(records[call_number == SYS_getdents64 ? 18 : size - 1], DT_DIR);
            entry_count++;
            for (int i = 0; i < THREAD_COUNT && *name != '.'; i++)
                listed_counts[i] += tids[i] == parse_number(name);
        }
    }
    CHECK_EQ(entry_count, THREAD_COUNT + 2);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQ(listed_counts[i], 1);
    CHECK_EQ(lseek(fd, 0, SEEK_SET), 0);
}

static void check_task_directory(int anchor, const char *path) {
    struct stat status;
    struct statx extended;
    int fd = open_checked(anchor, path);
    check_listing(fd, SYS_getdents64, 4096);
    check_listing(fd, SYS_getdents64, 56);
    check_listing(fd, SYS_getdents, 32);
    CHECK_ERRNO(syscall(SYS_getdents64, fd, &status, 8), EINVAL);
    CHECK_ERRNO(syscall(SYS_getdents64, fd, nullptr, 4096), EFAULT);
    CHECK(!fstatat(anchor, path, &status, 0) && status.st_nlink == THREAD_COUNT + 2);
    CHECK(!syscall(SYS_fstat, fd, &status) && status.st_nlink == THREAD_COUNT + 2);
    CHECK(!statx(fd, "", AT_EMPTY_PATH, STATX_NLINK, &extended) &&
          extended.stx_nlink == THREAD_COUNT + 2);
    CHECK_EQ(faccessat(fd, format_id("%d/stat", tids[2]), R_OK, 0), 0);
    close(fd);
}

static void check_paths(void) {
    int proc = open_checked(AT_FDCWD, "/proc"), self = open_checked(proc, "self");
    check_task_directory(proc, "./self//task/");
    check_task_directory(self, "task");
    check_task_directory(AT_FDCWD, "/proc/thread-self/..");
    check_task_directory(AT_FDCWD, "/dev/fd/../task");
    check_task_directory(AT_FDCWD, format_id("/proc/%d/task", tids[2]));
    check_status(open_checked(self, "status"));
    check_status(open_checked(proc, "thread-self/status"));
    check_stat(open_checked(proc, format_id("self/root/proc/%d/stat", getpid())), getpid());
    check_stat(open_checked(self, format_id("task/%d/stat", getpid())), getpid());
    for (int i = 0; i < THREAD_COUNT; i++) {
        int directory = open_checked(self, format_id("task/%d", tids[i]));
        int fd = open_checked(directory, "stat");
        check_stat(open_checked(self, format_id("fd/%d", fd)), tids[i]);
        CHECK(!close(fd) && !close(directory));
    }
    int directory = open_checked(self, format_id("task/%d", tids[3]));
    CHECK(strstr(read_and_close(open_checked(directory, "maps")), "r-xp"));
    CHECK_EQ(fchdir(open_checked(self, format_id("task/%d", tids[4]))), 0);
    check_stat(open_checked(AT_FDCWD, "stat"), tids[4]);
    CHECK_EQ(chdir(".."), 0);
    check_task_directory(AT_FDCWD, ".");
    check_stat(open_checked(AT_FDCWD, format_id("%d/./stat", tids[5])), tids[5]);
}

static void outlive_main(int) {
    CHECK_EQ(pthread_join(main_thread, nullptr), 0);
    WAIT_UNTIL(get_state(getpid()) == 'Z');
    CHECK_EQ(read_status_field("/proc/self/status", "Threads:"), 2);
    _exit(0);
}

static void exit_from_main(void) {
    main_thread = pthread_self();
    start_threads(1, outlive_main);
    pthread_exit(nullptr);
}

int main(void) {
    CHECK_EQ(reap_child(start_child(exit_from_main)), 0);
    int early_tasks = open_checked(AT_FDCWD, "/proc/self/task");
    int early_status = open_checked(AT_FDCWD, "/proc/self/status");
    CHECK(!pipe(idle_pipe) && !pipe(lock_fds) && !flock(lock_fds[0], LOCK_EX));
    tids[WORKER_COUNT] = getpid();
    thread_group workers = start_threads(WORKER_COUNT, run_worker);
    WAIT_UNTIL(LOAD(blocking_count) == WORKER_COUNT);
    CHECK_EQ(get_state(tids[SPINNER]), 'R');
    STORE(spinner_may_stop, 1);
    for (int i = 0; i < WORKER_COUNT; i++)
        WAIT_UNTIL(get_state(tids[i]) == 'S');
    check_listing(early_tasks, SYS_getdents64, 4096);
    check_status(early_status);
    check_paths();
    wait_until_parked(WORKER_COUNT);

    forbid_syscall_in_all_threads(SYS_reboot);
    if (!is_libc_unpatched()) {
        check_listing(early_tasks, SYS_getdents64, 4096);
        check_task_directory(AT_FDCWD, "/proc/self/task");
    }
    close(lock_fds[0]);
    stop_idle_threads(workers);
}
