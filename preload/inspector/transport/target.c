#include "preload/inspector/transport/target.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"
#include "preload/inspector/transport/library_status.h"
#include "runtime/trace/observer.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

constexpr int MAX_ATTEMPTS = 250;
constexpr int RETRY_INTERVAL_US = 20'000;

/* Any task can have the monitor's name, and SIGNAL_INSPECT kills a process that has no handler. */
static bool has_runtime_signal_handlers(int pid) {
    signal_set expected = FAULT_SIGNALS | SIGNAL_BIT(SIGNAL_INSPECT);
    return (procfs_read_status_field(pid, "SigCgt:\t", 16) & expected) == expected;
}

/*
 * Returns the oldest task named MONITOR_NAME, or zero. A younger one is a thread that the program
 * gave that name, or a new task that has inherited it.
 */
static int find_monitor_tid(int pid) {
    AUTO_FREE char *path = format_string("/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return 0;
    int monitor_tid = 0;
    for (struct dirent *task; !monitor_tid && (task = readdir(tasks));) {
        int tid = (int)strtol(task->d_name, nullptr, 10);
        AUTO_FREE char *file_name = format_string("task/%d/comm", tid);
        AUTO_FREE char *name = procfs_find_line(pid, file_name, MONITOR_NAME);
        if (tid != pid && name && !strcmp(name, MONITOR_NAME))
            monitor_tid = tid;
    }
    closedir(tasks);
    return monitor_tid;
}

static int find_active_monitor_tid(int pid) {
    return has_runtime_signal_handlers(pid) ? find_monitor_tid(pid) : 0;
}

/* Just after activation, the monitor may not have set its name yet. */
static int wait_for_monitor_tid(int pid) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS && has_runtime_signal_handlers(pid); attempt++) {
        int monitor_tid = find_monitor_tid(pid);
        if (monitor_tid)
            return monitor_tid;
        usleep(RETRY_INTERVAL_US);
    }
    return 0;
}

static void inspect_inactive_process(struct target *target, const char *mapping) {
    struct activation_status status;
    bool is_readable = library_status_read(target->pid, mapping, &status);
    if (is_readable && *status.reason) {
        target->inactive_reason = ESCAPE_ARRAY(status.reason);
        target->has_fallen_back = true;
        return;
    }
    target->monitor_tid = wait_for_monitor_tid(target->pid);
    if (target->monitor_tid)
        return;
    if (is_readable && status.is_detached) {
        target->inactive_reason = xstrdup(DETACH_REASON);
        target->has_fallen_back = true;
        return;
    }
    target->inactive_reason =
        xstrdup(is_readable ? "it is inactive until it starts a thread"
                            : "it is inactive (reading the reason needs permission to debug it)");
    target->has_fallen_back =
        !is_readable && procfs_read_status_field(target->pid, "Threads:\t", 10) > 1;
}

char *target_check_process(int pid) {
    uint64_t group_id = procfs_read_status_field(pid, "Tgid:\t", 10);
    if (kill(pid, 0) && errno == EPERM)
        return format_string("process %d belongs to another user", pid);
    if (!group_id)
        return format_string("there is no process %d", pid);
    if (group_id != (uint64_t)pid)
        return format_string("there is no process %d: that is a thread of process %" PRIu64, pid,
                             group_id);
    return nullptr;
}

char *target_probe(int pid, struct target *target) {
    char *error = target_check_process(pid);
    if (error)
        return error;
    AUTO_FREE char *mapping = find_library_mapping(pid);
    if (!mapping && !errno)
        return format_string("process %d does not run with vtshim", pid);
    *target = (struct target){.pid = pid,
                              .monitor_tid = mapping ? find_active_monitor_tid(pid)
                                                     : wait_for_monitor_tid(pid)};
    if (!target->monitor_tid && !mapping)
        return format_string(
            "vtshim is not active in process %d (seeing whether it is loaded needs permission "
            "to debug it)",
            pid);
    if (!target->monitor_tid)
        inspect_inactive_process(target, mapping);
    return nullptr;
}

struct target target_find(int pid) {
    struct target target;
    char *error = target_probe(pid, &target);
    if (error)
        exit_with_error("%s", error);
    return target;
}

bool target_forbid_activation(int pid) {
    AUTO_FREE char *mapping = find_library_mapping(pid);
    if (!mapping || !library_status_set_detached(pid, mapping))
        return false;
    struct activation_status status;
    for (int attempt = 0; library_status_read(pid, mapping, &status) && status.is_activating;
         attempt++) {
        if (attempt == MAX_ATTEMPTS)
            exit_with_error("process %d is still starting its first thread; try again", pid);
        usleep(RETRY_INTERVAL_US);
    }
    return true;
}
