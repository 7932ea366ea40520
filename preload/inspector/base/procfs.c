#include "preload/inspector/base/procfs.h"

#include "preload/inspector/base/strings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

char *procfs_find_line(int pid, const char *file_name, const char *substring) {
    AUTO_FREE char *path = format_string("/proc/%d/%s", pid, file_name);
    FILE *file = fopen(path, "r");
    if (!file)
        return nullptr;
    char *line = nullptr;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, file) > 0;)
        found = strstr(line, substring);
    fclose(file);
    char *match = found ? xstrndup(line, strcspn(line, "\n")) : nullptr;
    free(line);
    errno = 0;
    return match;
}

uint64_t procfs_read_status_field(int pid, const char *key, int base) {
    AUTO_FREE char *line = procfs_find_line(pid, "status", key);
    return line ? strtoull(strchr(line, ':') + 1, nullptr, base) : 0;
}

static bool is_zombie(int tid) {
    AUTO_FREE char *line = procfs_find_line(tid, "status", "State:\tZ (zombie)");
    return line && !strncmp(line, "State:", strlen("State:"));
}

char *procfs_locate_file(int pid, const char *file_name) {
    AUTO_FREE char *path = format_string("/proc/%d/task", pid);
    DIR *tasks = is_zombie(pid) ? opendir(path) : nullptr;
    int tid = pid;
    for (struct dirent *task; tasks && tid == pid && (task = readdir(tasks));)
        tid = (int)strtol(task->d_name, nullptr, 10) ?: pid;
    if (tasks)
        closedir(tasks);
    return format_string("/proc/%d/%s", tid, file_name);
}

char *procfs_read_name(int pid) {
    char name[32] = "";
    AUTO_FREE char *path = format_string("/proc/%d/comm", pid);
    int fd = open(path, O_RDONLY);
    ssize_t size = fd < 0 ? 0 : read(fd, name, sizeof name);
    if (fd >= 0)
        close(fd);
    return escape_string(name, MAX(size - 1, 0)); /* without the kernel's final newline */
}

static nanos read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return nanos_from(now);
}

nanos procfs_read_start_time(int pid) {
    constexpr int COMM_FIELD = 2;
    constexpr int STARTTIME_FIELD = 22;
    AUTO_FREE char *line = procfs_find_line(pid, "stat", ")");
    const char *field = line ? strrchr(line, ')') : nullptr;
    for (int index = COMM_FIELD; field && index < STARTTIME_FIELD; index++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    nanos boot_time = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME);
    /* One tick less, because file timestamps lag by up to one tick. */
    return boot_time + (strtol(field, nullptr, 10) - 1) * (SECOND / sysconf(_SC_CLK_TCK));
}
