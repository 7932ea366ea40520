// A thread's directory in /proc exists for every call that takes a path, also relative to a
// descriptor and through /proc/thread-self, until the thread has exited. These calls leave threads
// parked.
#include "harness.h"
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static int tids[MANY_THREADS];
static sem_t resume_permit;

static const char *format_path(const char *format, int id) {
    static __thread char path[100];
    snprintf(path, sizeof path, format, id);
    return path;
}

static void check_own_directory(void) {
    char link[PATH_MAX] = "", expected[100], name[16];
    snprintf(expected, sizeof expected, "/proc/%d/task/%d", getpid(), gettid());
    CHECK(readlink("/proc/thread-self", link, sizeof link) > 0);
    CHECK(!strcmp(link, expected + strlen("/proc/")), "%s", link);
    CHECK_EQ(readlink("/proc/thread-self", link, 2), 2);
    CHECK(realpath("/proc/thread-self", link) && !strcmp(link, expected), "%s", link);
    int fd = open("/proc/thread-self/comm", O_WRONLY);
    CHECK(write(fd, "renamed", 7) == 7 && !close(fd));
    CHECK(!prctl(PR_GET_NAME, name) && !strcmp(name, "renamed"), "%s", name);
}

static void check_and_block(int i) {
    tids[i] = gettid();
    CHECK_EQ(setfsuid(-1), geteuid());
    check_own_directory();
    announce_blocking();
    sem_wait(&resume_permit);
}

static void check_thread_paths(int id, int task_directory) {
    struct stat status;
    struct statx extended;
    char text[PATH_MAX];
    CHECK(!stat(format_path("/proc/self/task/%d", id), &status) && S_ISDIR(status.st_mode));
    CHECK(!lstat(format_path("/proc/%d/exe", id), &status) && S_ISLNK(status.st_mode));
    CHECK_EQ(statx(AT_FDCWD, format_path("/proc/%d/stat", id), 0, STATX_MODE, &extended), 0);
    CHECK_EQ(access(format_path("/proc/self/task/%d/status", id), R_OK), 0);
    CHECK_ERRNO(access(format_path("/proc/self/task/%d/nothing", id), F_OK), ENOENT);
    CHECK(readlink(format_path("/proc/self/task/%d/cwd", id), text, sizeof text) > 0);
    CHECK_EQ(fstatat(task_directory, format_path("%d/stat", id), &status, 0), 0);
    CHECK_ERRNO(fstatat(AT_FDCWD, format_path("%d/stat", id), &status, 0), ENOENT);
    int fd = openat(task_directory, format_path("%d/comm", id), O_RDONLY);
    CHECK(read(fd, text, sizeof text) == 8 && !memcmp(text, "renamed\n", 8) && !close(fd));
}

static void check_paths_through_links(int id, int task_directory) {
    char source[100];
    int file = creat("file", 0600), watcher = inotify_init1(IN_CLOEXEC);
    CHECK_EQ(statfs(format_path("/proc/self/task/%d", id), &(struct statfs){}), 0);
    CHECK(watcher < 0 || inotify_add_watch(watcher, format_path("/proc/%d/cwd", id), IN_OPEN) > 0);
    snprintf(source, sizeof source, "/proc/self/task/%d/fd/%d", id, file);
    CHECK(!chmod(source, 0700) && !access("file", X_OK) && !truncate(source, 1));
    CHECK_EQ(
        linkat(AT_FDCWD, source, task_directory, format_path("%d/cwd/link", id), AT_SYMLINK_FOLLOW),
        0);
    CHECK_EQ(rename("link", format_path("/proc/%d/cwd/renamed", id)), 0);
    CHECK_EQ(symlinkat("renamed", task_directory, format_path("%d/cwd/symbolic", id)), 0);
    CHECK(!unlink(format_path("/proc/%d/cwd/symbolic", id)) && !access("renamed", F_OK));
    CHECK_ERRNO(syscall(SYS_link, "missing", 1), ENOENT);
    CHECK_ERRNO(execl(format_path("/proc/%d/cwd", id), "directory", nullptr), EACCES);
    CHECK(!close(file) && (watcher < 0 || !close(watcher)));
}

int main(void) {
    int task_directory = open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    CHECK(task_directory >= 0 && !sem_init(&resume_permit, 0, 0));
    thread_group group = start_threads(MANY_THREADS, check_and_block);
    wait_until_blocked(MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        check_thread_paths(tids[i], task_directory);
    check_paths_through_links(tids[0], task_directory);
    wait_until_parked(0);
    check_own_directory();
    for (int i = 0; i < MANY_THREADS; i++)
        sem_post(&resume_permit);
    join_threads(group);
    WAIT_UNTIL(access(format_path("/proc/self/task/%d", tids[0]), F_OK));
}
