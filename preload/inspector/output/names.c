#include "preload/inspector/output/names.h"

#include "preload/inspector/base/strings.h"

#include <netdb.h>
#include <sys/stat.h>

/* A transitional state is shown as the state that follows it. */
const char *const thread_state_names[STATES] = {
    [NEW] = "runnable",  [RUNNABLE] = "runnable", [RUNNING] = "running",   [PARKING] = "parked",
    [PARKED] = "parked", [PINNED] = "pinned",     [YIELDING] = "runnable", [DONE] = "ending",
};

const char *const park_cause_names[PARK_CAUSES] = {
    [PARK_FUTEX] = "futex", [PARK_READ] = "read",   [PARK_WRITE] = "write",
    [PARK_POLL] = "poll",   [PARK_SLEEP] = "sleep", [PARK_SIGNAL] = "signal",
};

char *format_call_name(const struct thread_record *thread) {
    return *thread->call_name ? ESCAPE_ARRAY(thread->call_name)
                              : format_string("system call %d", thread->call);
}

char *format_wait_kind(const struct thread_record *thread) {
    if (thread->park_cause >= 0)
        return xstrdup(park_cause_names[thread->park_cause]);
    return thread->call >= 0 ? format_call_name(thread) : nullptr;
}

const char *get_descriptor_type_name(const struct descriptor_record *record) {
    switch (record->mode & S_IFMT) {
    case S_IFREG:
        return "file";
    case S_IFDIR:
        return "directory";
    case S_IFIFO:
        return "pipe";
    case S_IFSOCK:
        return "socket";
    case S_IFCHR:
    case S_IFBLK:
        return "device";
    default:
        return nullptr;
    }
}

/* Returns nullptr for an unnamed socket. */
static char *format_socket_address(const struct sockaddr_un *address) {
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (address->sun_family == AF_UNIX) {
        bool is_abstract = !*address->sun_path;
        AUTO_FREE char *path =
            escape_string(address->sun_path + is_abstract, sizeof address->sun_path - is_abstract);
        return *path ? format_string("%s%s", is_abstract ? "@" : "", path) : nullptr;
    }
    if (getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV))
        return nullptr;
    AUTO_FREE char *escaped_host = ESCAPE_ARRAY(host); /* it may end in an interface's name */
    return format_string(address->sun_family == AF_INET6 ? "[%s]:%s" : "%s:%s", escaped_host, port);
}

static char *format_socket(const struct descriptor_record *record) {
    AUTO_FREE char *local = format_socket_address(&record->local);
    AUTO_FREE char *peer = format_socket_address(&record->peer);
    return format_string("fd %d, socket%s%s%s%s", record->number, local ? " " : "", local ?: "",
                         peer ? " to " : "", peer ?: "");
}

char *format_descriptor(const struct descriptor_record *record) {
    if (record->number < 0)
        return nullptr;
    if (S_ISSOCK(record->mode))
        return format_socket(record);
    AUTO_FREE char *path = *record->path ? ESCAPE_ARRAY(record->path) : nullptr;
    const char *name = path ?: get_descriptor_type_name(record);
    return format_string("fd %d%s%s", record->number, name ? ", " : "", name ?: "");
}
