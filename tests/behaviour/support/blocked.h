// Waiting until threads have blocked: each calls announce_blocking() just before its blocking call.
#pragma once
#include "clock.h"
#include <dirent.h>
#include <fcntl.h>

// MANY_THREADS blocked threads count as parked if the process has fewer kernel threads than this.
enum { MANY_THREADS = 200, MAX_KERNEL_THREADS = 32 };

// NOLINTBEGIN(*.BlockInCriticalSection): tests read /proc while they hold locks

// The first number after `key` in a /proc status file, or -1.
static inline long read_status_field(const char *path, const char *key) {
    FILE *file = fopen(path, "re");
    char line[256];
    long value = -1;
    if (!file)
        return -1;
    while (value < 0 && fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key)))
            value = parse_number(line + strlen(key));
    fclose(file);
    return value;
}

// vtshim translates the other thread counts in procfs, but not this one.
static inline long count_kernel_threads(void) {
    char text[128] = "";
    int fd = open("/proc/self/sched", O_RDONLY | O_CLOEXEC);
    CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && !close(fd));
    return parse_number(strrchr(text, '#') + strlen("#threads: "));
}

// Opens a procfs file that only a kernel thread has, which binds the caller to one.
static inline void bind_to_kernel_thread(void) {
    CHECK_EQ(close(open("/proc/thread-self/maps", O_RDONLY)), 0);
}

static inline int count_runnable_tasks_in(const char *task_directory) {
    DIR *directory = opendir(task_directory);
    int task_count = 0;
    if (!directory)
        return 0;
    int directory_fd = dirfd(directory);
    CHECK(directory_fd >= 0);
    for (struct dirent *entry; (entry = readdir(directory));) {
        char path[300], text[128] = "";
        if (entry->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "%s/stat", entry->d_name);
        int fd = openat(directory_fd, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        (void)!read(fd, text, sizeof text - 1);
        close(fd);
        const char *name_end = strrchr(text, ')');
        task_count += name_end && (name_end[2] == 'R' || name_end[2] == 'D');
    }
    closedir(directory);
    return task_count;
}

// NOLINTEND(*.BlockInCriticalSection)

static inline int count_runnable_tasks(void) { return count_runnable_tasks_in("/proc/self/task"); }

static int blocking_count;
static inline void announce_blocking(void) { ADD(blocking_count, 1); }

// Consumes `count` announcements, then waits until only the caller is runnable or a timeout
// expires.
static inline void wait_until_blocked(int count) {
    WAIT_UNTIL(LOAD(blocking_count) >= count, "%d of %d threads are about to block",
               LOAD(blocking_count), count);
    ADD(blocking_count, -count);
    sleep_ms(25);
    for (long deadline = get_time_ms() + HANG_TIMEOUT_MS / 3;
         count_runnable_tasks() > 1 && get_time_ms() < deadline;)
        sleep_ms(5);
}

// The runner sets EXPECT_PARKED when vtshim is loaded.
static inline int is_parking_expected(void) { return getenv("EXPECT_PARKED") != NULL; }

// As wait_until_blocked; under vtshim, the blocked threads must not be holding kernel threads.
static inline void wait_until_parked(int count) {
    wait_until_blocked(count);
    if (!is_parking_expected())
        return;
    // Under load the monitor starts spare carriers, which retire before the timeout.
    WAIT_UNTIL(count_kernel_threads() < MAX_KERNEL_THREADS,
               "not parked: %ld kernel threads for %d blocked threads", count_kernel_threads(),
               count);
}
