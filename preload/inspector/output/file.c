#include "preload/inspector/output/file.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char *expand_pid(const char *pattern, int pid) {
    const char *placeholder = strstr(pattern, "%p");
    if (!placeholder)
        return xstrdup(pattern);
    AUTO_FREE char *rest = expand_pid(placeholder + strlen("%p"), pid);
    return format_string("%.*s%d%s", (int)(placeholder - pattern), pattern, pid, rest);
}

/* Takes the lock if it is free. It retries, since a killed process's watcher unlocks late. */
static bool is_locked_by_other_watcher(int fd) {
    constexpr int MAX_ATTEMPTS = 10;
    constexpr int RETRY_INTERVAL_US = 20'000;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++, usleep(RETRY_INTERVAL_US))
        if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
            return false;
    return true;
}

/* Every report and trace begins with its pid. */
static bool has_pid_in_header(const char *path, int pid) {
    char header[128] = "";
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    size_t size = fread(header, 1, sizeof header, file);
    fclose(file);
    AUTO_FREE char *as_text = format_string("process %d\n", pid);
    AUTO_FREE char *as_json = format_string("\"pid\":%d,", pid);
    return memmem(header, size, as_text, strlen(as_text)) ||
           memmem(header, size, as_json, strlen(as_json));
}

/* The pid alone is not enough: in a container, every run has the same pid. */
static bool was_written_before_exec(int fd, const char *path, int pid) {
    struct stat status;
    return !fstat(fd, &status) && nanos_from(status.st_mtim) >= procfs_read_start_time(pid) &&
           has_pid_in_header(path, pid);
}

/* Fails with EBUSY if the file belongs to another watcher. */
[[nodiscard]] static FILE *create_file(const char *path, int pid) {
    struct stat status;
    /* O_NONBLOCK: a FIFO without a reader is an error, not a wait. */
    int fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_NONBLOCK, 0600);
    if (fd < 0)
        return nullptr;
    fcntl(fd, F_SETFL, 0);
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return fdopen(fd, "w");
    bool is_busy = is_locked_by_other_watcher(fd) || was_written_before_exec(fd, path, pid);
    if (!is_busy && !ftruncate(fd, 0) && (!fchmod(fd, 0600) || errno == EPERM))
        return fdopen(fd, "w");
    int error = is_busy ? EBUSY : errno;
    close(fd);
    errno = error;
    return nullptr;
}

static void log_write_error(const struct output_file *output) {
    const char *error = strerror(errno);
    AUTO_FREE char *path = escape_string(output->path, PATH_MAX);
    log_error("cannot write %s: %s", path, error);
}

/* PATH, PATH.PID, PATH.PID.2 and so on. */
static char *format_candidate_path(const char *path, int pid, int index) {
    if (index == 0)
        return xstrdup(path);
    return index == 1 ? format_string("%s.%d", path, pid)
                      : format_string("%s.%d.%d", path, pid, index);
}

static struct output_file create_first_available(const char *path, int pid, int first_index) {
    constexpr int MAX_CANDIDATES = 1000;
    struct output_file output = {};
    for (int index = first_index; index < MAX_CANDIDATES; index++) {
        free(output.path);
        output.path = format_candidate_path(path, pid, index);
        output.stream = create_file(output.path, pid);
        if (output.stream || errno != EBUSY)
            break;
    }
    if (!output.stream)
        log_write_error(&output);
    return output;
}

struct output_file output_file_open(const char *pattern, int pid, bool is_forked) {
    if (!*pattern)
        return (struct output_file){};
    if (!strcmp(pattern, "stderr"))
        return (struct output_file){stderr, nullptr};
    AUTO_FREE char *path = expand_pid(pattern, pid);
    bool is_parent_path = is_forked && !strstr(pattern, "%p");
    return create_first_available(path, pid, is_parent_path ? 1 : 0);
}

void output_file_close(struct output_file *output) {
    if (output->stream == stderr)
        fflush(stderr);
    else if (output->stream && (ferror(output->stream) | fclose(output->stream)))
        log_write_error(output);
    free(output->path);
}
