#include "preload/inspector/base/log.h"

#include "runtime/base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* An O_PATH descriptor: it allows reopening the pipe, and does not count as a writer. */
static int stderr_pipe_fd = -1;

[[nodiscard]] static int reopen_fd(int fd, int flags) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags);
}

void log_release_stderr_pipe(void) {
    struct stat status;
    if (fstat(STDERR_FILENO, &status) || !S_ISFIFO(status.st_mode))
        return;
    stderr_pipe_fd = reopen_fd(STDERR_FILENO, O_PATH);
    dup2(STDIN_FILENO, STDERR_FILENO); /* stdin is /dev/null */
}

static void restore_stderr_pipe(void) {
    int fd = stderr_pipe_fd < 0 ? -1 : reopen_fd(stderr_pipe_fd, O_WRONLY | O_NONBLOCK);
    if (fd < 0)
        return;
    dup2(fd, STDERR_FILENO);
    close(fd);
}

void log_error(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    restore_stderr_pipe();
    if (!log_goes_to_stderr()) {
        log_message(line);
        return;
    }
    fprintf(stderr, "vtshim: %s\n", line);
    fflush(stderr);
}

void exit_out_of_memory(void) { exit_with_error("the inspector is out of memory"); }

void flush_stdout(void) {
    if (fflush(stdout) || ferror(stdout))
        exit_with_error("cannot write to stdout: %m");
}
