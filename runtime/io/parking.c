#include "runtime/io/parking.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/text.h"
#include "runtime/io/syscall_filter.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/stat.h>

static const struct restricted_option {
    int level, name, neutral_value;
    enum pin_reason reason;
} restricted_options[] = {
#define RESTRICTED_OPTION(level, name, neutral, sample, reason) {level, name, neutral, reason},
#include "runtime/io/parking.def"
};

enum descriptor_kind parking_classify_socket(int domain, int type, int protocol) {
    type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
#define SOCKET_TYPE(kind, row_domain, row_type, row_protocol) \
    if (domain == (row_domain) && type == (row_type) &&       \
        (protocol ?: row_protocol) == (row_protocol))         \
        return kind;
#include "runtime/io/parking.def"
    return type == SOCK_STREAM && protocol != IPPROTO_SCTP ? KIND_UNLISTED_STREAM
                                                           : KIND_UNLISTED_MESSAGES;
}

static enum descriptor_kind query_anonymous_kind(int fd) {
    char path_bytes[48];
    char target[32] = {};
    struct text path = TEXT_IN(path_bytes);
    text_add(&path, "/proc/thread-self/fd/");
    text_add_number(&path, fd);
    kernel(readlinkat, AT_FDCWD, path_bytes, target, sizeof target - 1);
#define ANONYMOUS_TYPE(kind, name)                 \
    if (string_equals(target, "anon_inode:" name)) \
        return kind;
#include "runtime/io/parking.def"
    return KIND_FILE;
}

enum descriptor_kind parking_query_kind(int fd) {
    struct stat status = {};
    uint16_t window_size[4];
    if (kernel(fstat, fd, &status))
        return KIND_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK:
        return parking_classify_socket(socket_get_option(fd, SO_DOMAIN),
                                       socket_get_option(fd, SO_TYPE),
                                       socket_get_option(fd, SO_PROTOCOL));
    case S_IFIFO:
        return KIND_PIPE;
    case S_IFCHR:
        return kernel(ioctl, fd, TIOCGWINSZ, window_size) ? KIND_FILE : KIND_TERMINAL;
    case 0:
        return query_anonymous_kind(fd);
    default:
        return KIND_FILE;
    }
}

static enum pin_reason query_socket_options(int fd, enum descriptor_kind kind) {
    enum pin_reason reason = PIN_NONE;
    for (size_t i = 0; i < ARRAY_LENGTH(restricted_options); i++) {
        const struct restricted_option *option = &restricted_options[i];
        int value = 0;
        if ((option->level == SOL_SOCKET || kind == KIND_TCP) &&
            !kernel(getsockopt, fd, option->level, option->name, &value, &(int){sizeof value}) &&
            value != option->neutral_value)
            reason = MAX(reason, option->reason);
    }
    char upper_layer[16]; /* a protocol on top of TCP, such as TLS */
    socklen_t length = sizeof upper_layer;
    if (kind == KIND_TCP && !kernel(getsockopt, fd, IPPROTO_TCP, TCP_ULP, upper_layer, &length) &&
        length)
        return PIN_OPTION;
    return reason;
}

/* Parses the number after the colon of the next field, and advances *cursor past it. */
static uint64_t parse_field(const char **cursor, unsigned base) {
    const char *at = *cursor;
    uint64_t value = 0;
    while (*at && *at != ':')
        at++;
    while (*at == ':' || *at == ' ')
        at++;
    for (; *at > ' '; at++)
        value = value * base + (*at <= '9' ? *at - '0' : *at - 'a' + 10);
    *cursor = at;
    return value;
}

/* `line` is "tfd: 5 events: 19 data: 5 pos:0 ino:61af sdev:7". */
static enum pin_reason check_epoll_line(const char *line) {
    int fd = (int)parse_field(&line, 10);
    uint32_t events = parse_field(&line, 16);
    parse_field(&line, 16);
    parse_field(&line, 10);
    struct stat status = {};
    bool has_same_file = !kernel(fstat, fd, &status) && status.st_ino == parse_field(&line, 16);
    return parking_check_epoll_member(has_same_file ? parking_query_kind(fd) : KIND_FILE, events);
}

/* Reads all of a file that is shorter than `capacity` into a string. */
static bool read_fdinfo(int fd, char *bytes, long capacity) {
    struct text path = {bytes, capacity, 0};
    text_add(&path, "/proc/thread-self/fdinfo/");
    text_add_number(&path, fd);
    long info_fd = kernel(openat, AT_FDCWD, bytes, O_RDONLY | O_CLOEXEC);
    if (info_fd < 0)
        return false;
    long length = kernel(read, info_fd, bytes, capacity);
    kernel(close, info_fd);
    if (length <= 0 || length == capacity)
        return false;
    bytes[length] = 0;
    return true;
}

/* A set whose list is longer than the buffer belongs to an event loop, which need not park. */
static enum pin_reason query_epoll_members(int fd) {
    constexpr long CAPACITY = 32768;
    char *info = memory_alloc(CAPACITY);
    enum pin_reason reason = info && read_fdinfo(fd, info, CAPACITY) ? PIN_NONE : PIN_EPOLL_SET;
    for (const char *at = info; !reason && *at; at++)
        if (string_skip_prefix(at, "\ntfd:"))
            reason = check_epoll_line(at);
    memory_free(info, CAPACITY);
    return reason;
}

enum pin_reason parking_query_settings(int fd, enum descriptor_kind kind) {
    enum pin_reason reason = parking_check_kind(kind);
    if (reason)
        return reason;
    if (kernel(fcntl, fd, F_GETFL) & O_ASYNC)
        return PIN_ASYNC;
    if (kind == KIND_EPOLL)
        return query_epoll_members(fd);
    if (fd_has_pinned_inode(fd))
        return is_socket_kind(kind) ? PIN_OPTION : PIN_IOCTL;
    return is_socket_kind(kind) ? query_socket_options(fd, kind) : PIN_NONE;
}

static bool is_listed_kind(enum descriptor_kind kind) {
    constexpr unsigned LISTED_KINDS = 0
#define NODE_TYPE(kind) | 1U << (kind)
#define SOCKET_TYPE(kind, ...) | 1U << (kind)
#define ANONYMOUS_TYPE(kind, name) | 1U << (kind)
#include "runtime/io/parking.def"
        ;
    return LISTED_KINDS >> kind & 1;
}

enum pin_reason parking_check_kind(enum descriptor_kind kind) {
    if (!is_listed_kind(kind))
        return PIN_FILE_TYPE;
    return filter_allows(CALLS_FOR_WAITING) &&
                   (!is_socket_kind(kind) || filter_allows(CALLS_FOR_SOCKETS))
               ? PIN_NONE
               : PIN_FILTER;
}

bool is_timeout_option(int level, int name) {
    return level == SOL_SOCKET && (name == SO_RCVTIMEO_OLD || name == SO_SNDTIMEO_OLD ||
                                   name == SO_RCVTIMEO_NEW || name == SO_SNDTIMEO_NEW);
}

enum pin_reason parking_check_option(int level, int name, long value_address) {
    long seconds;
    int value;
    /* A negative timeout makes calls non-blocking, but getsockopt reports it as none. */
    if (is_timeout_option(level, name) && copy_in(&seconds, value_address) && seconds < 0)
        return PIN_OPTION;
    for (size_t i = 0; i < ARRAY_LENGTH(restricted_options); i++) {
        const struct restricted_option *option = &restricted_options[i];
        if (level == option->level && name == option->name)
            return copy_in(&value, value_address) && value == option->neutral_value
                       ? PIN_NONE
                       : option->reason;
    }
    switch ((long)level << 32 | (unsigned)name) {
#define OPTION(level, name, sample) case (long)(level) << 32 | (name):
#include "runtime/io/parking.def"
        return PIN_NONE;
    default:
        return PIN_OPTION;
    }
}

enum pin_reason parking_check_ioctl(unsigned request) {
    switch (request) {
#define IOCTL(request) case request:
#include "runtime/io/parking.def"
        return PIN_NONE;
    case FIOASYNC:
        return PIN_ASYNC;
    default:
        return PIN_IOCTL;
    }
}

/*
 * A parked set is nested in the poller's. That polls its members once more, which consumes the
 * event of a file such as mountinfo, and hides its waiter from an exclusive wake-up. A nested set
 * may gain such a member later.
 */
enum pin_reason parking_check_epoll_member(enum descriptor_kind kind, uint32_t events) {
    return is_listed_kind(kind) && kind != KIND_EPOLL && !(events & EPOLLEXCLUSIVE) ? PIN_NONE
                                                                                    : PIN_EPOLL_SET;
}

bool parking_allows_flags(enum direction direction, int flags) {
    int listed = 0;
#define FLAG(row_direction, flag) listed |= direction == (row_direction) ? (flag) : 0;
#include "runtime/io/parking.def"
    return !(flags & ~listed);
}

const char *parking_describe_reason(enum pin_reason reason) {
    static const char *const descriptions[] = {
        [PIN_CREDENTIALS] = "MSG_WAITALL with credentials",
        [PIN_MINIMUM] = "a minimum length",
        [PIN_ARGUMENTS] = "its flags or arguments",
        [PIN_IOCTL] = "an unlisted ioctl",
        [PIN_OPTION] = "a socket option",
        [PIN_ASYNC] = "O_ASYNC",
        [PIN_EPOLL_SET] = "the epoll set's members",
        [PIN_FILTER] = "an inherited seccomp filter",
        [PIN_FILE_TYPE] = "an unlisted file type",
    };
    return descriptions[reason];
}
