/*
 * Messages are rare, so each one opens and closes its destination. A descriptor that stayed open
 * would be visible to a program that never starts a thread, and would defeat log rotation.
 */
#include "runtime/base/log.h"

#include "runtime/base/atomic.h"
#include "runtime/base/kernel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#define SYSLOG_PRIORITY "<28>" /* facility daemon, severity warning */

static struct {
    char destination[LOG_DESTINATION_SIZE]; /* empty for stderr */
    int pid;
    bool is_buffer_in_use;
    char buffer[LOG_DESTINATION_SIZE]; /* too large for a thread's runtime stack */
} state;

void log_set_destination(const char *destination, int pid) {
    struct text text = TEXT_IN(state.destination);
    state.pid = pid;
    if (!*destination || string_equals(destination, "stderr"))
        return;
    if (*destination != '/' && !string_equals(destination, "syslog") &&
        kernel(getcwd, state.buffer, sizeof state.buffer) > 0) {
        text_add(&text, state.buffer);
        text_add(&text, "/");
    }
    text_add(&text, destination);
}

bool log_goes_to_stderr(void) { return !*state.destination; }

const char *log_get_destination(void) {
    return log_goes_to_stderr() ? "stderr" : state.destination;
}

static bool goes_to_syslog(void) { return string_equals(state.destination, "syslog"); }

const int *log_get_calls(void) {
    static const int for_syslog[] = {SYS_getpid, SYS_socket, SYS_sendto, SYS_close, -1};
    static const int for_file[] = {SYS_getpid, SYS_openat, SYS_clock_gettime,
                                   SYS_write,  SYS_close,  -1};
    return goes_to_syslog() ? for_syslog : for_file;
}

static void add_two_digits(struct text *text, const char *separator, long number) {
    text_add(text, separator);
    text_add(text, number < 10 ? "0" : "");
    text_add_number(text, number);
}

static long count_days_in_month(long year, int month) {
    static const char days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && is_leap_year);
}

/* In the form of RFC 3339, in UTC. */
static void add_timestamp(struct text *text) {
    constexpr long SECONDS_PER_DAY = 24L * 3600;
    struct timespec now = {};
    kernel(clock_gettime, CLOCK_REALTIME, &now);
    long day = now.tv_sec / SECONDS_PER_DAY;
    int month = 1970 * 12;
    for (; day >= count_days_in_month(month / 12, month % 12); month++)
        day -= count_days_in_month(month / 12, month % 12);
    text_add_number(text, month / 12);
    add_two_digits(text, "-", month % 12 + 1);
    add_two_digits(text, "-", day + 1);
    add_two_digits(text, "T", now.tv_sec / 3600 % 24);
    add_two_digits(text, ":", now.tv_sec / 60 % 60);
    add_two_digits(text, ":", now.tv_sec % 60);
    text_add(text, "Z");
}

static bool append_to_file(const char *line, int pid) {
    struct text text = TEXT_IN(state.buffer);
    for (const char *cursor = state.destination; *cursor; cursor++) {
        if (cursor[0] == '%' && cursor[1] == 'p') {
            text_add_number(&text, pid);
            cursor++;
        } else {
            text_add_bytes(&text, cursor, 1);
        }
    }
    long fd = kernel(openat, AT_FDCWD, state.buffer,
                     O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
    if (fd < 0)
        return false;
    text = TEXT_IN(state.buffer);
    text_add(&text, line);
    text_add(&text, " (process ");
    text_add_number(&text, pid);
    text_add(&text, ", ");
    add_timestamp(&text);
    text_add(&text, ")\n");
    long written = kernel(write, fd, text.bytes, text.length);
    kernel(close, fd);
    return written > 0;
}

static bool send_to_syslog(const char *line, int pid) {
    static const struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    long fd = kernel(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    struct text text = TEXT_IN(state.buffer);
    text_add(&text, SYSLOG_PRIORITY "vtshim[");
    text_add_number(&text, pid);
    text_add(&text, "]: ");
    text_add(&text, line);
    long sent = kernel(sendto, fd, text.bytes, text.length, MSG_NOSIGNAL, &address, sizeof address);
    kernel(close, fd);
    return sent > 0;
}

/* It does not wait for the buffer, whose user may be the interrupted or the forking thread. */
static bool write_to_destination(const char *line) {
    if (log_goes_to_stderr() || exchange(&state.is_buffer_in_use, true))
        return false;
    int pid = state.pid ?: (int)kernel(getpid);
    bool is_written = goes_to_syslog() ? send_to_syslog(line, pid) : append_to_file(line, pid);
    store_release(&state.is_buffer_in_use, false);
    return is_written;
}

void log_parts(const char *const parts[]) {
    char bytes[320];
    struct text line = TEXT_IN(bytes);
    text_add(&line, "vtshim: ");
    for (; *parts; parts++)
        text_add(&line, *parts);
    if (write_to_destination(bytes))
        return;
    bytes[line.length] = '\n';
    kernel(write, 2, bytes, line.length + 1);
}

void log_using_kernel_threads(const char *reason) {
    static bool logged;
    if (!exchange(&logged, true))
        log_message("using kernel threads: ", reason);
}
