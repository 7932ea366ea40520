/*
 * The inspector is a grandchild. Its parent, the intermediate process, has no exit signal, which
 * hides it from SIGCHLD and from an ordinary wait; an exec would undo that. Both make raw system
 * calls only, and begin with every signal blocked.
 */
#include "preload/inspector_launch.h"

#include "runtime/base/kernel.h"
#include "runtime/base/log.h"
#include "runtime/base/settings.h"
#include "runtime/trace/activation_status.h"
#include "runtime/trace/channel.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/observer.h"
#include "runtime/trace/recorder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char initial_directory[PATH_MAX];
static struct stat initial_stderr;
static int first_observed_pid; /* its forked children write other files */
static char inspector_path[PATH_MAX];

static bool is_watcher_needed(void) {
    return *settings.report || *settings.trace || settings.trace_pinned;
}

void inspector_save_environment(void) {
    if (!is_watcher_needed())
        return;
    kernel(getcwd, initial_directory, sizeof initial_directory);
    kernel(fstat, 2, &initial_stderr);
}

static bool is_initial_stderr(void) {
    struct stat now = {0};
    return !kernel(fstat, 2, &now) && now.st_dev == initial_stderr.st_dev &&
           now.st_ino == initial_stderr.st_ino;
}

#define NOTHING_WRITTEN "no report or trace will be written: "

/* Once, for the process and its forked children. */
static void log_launch_error(const char *problem, const char *detail) {
    static bool is_logged;
    if (!is_logged && (!log_goes_to_stderr() || is_initial_stderr()))
        log_message(NOTHING_WRITTEN, problem, detail);
    is_logged = true;
}

/* The library's directory, ending in a slash, as the start of the inspector's path. */
static struct text get_library_directory(void) {
    Dl_info library;
    const char *name = dladdr(inspector_path, &library) ? library.dli_fname : "";
    struct text path = TEXT_IN(inspector_path);
    if (*name != '/') {
        text_add(&path, initial_directory);
        text_add(&path, "/");
    }
    text_add(&path, name);
    path.length = strrchr(inspector_path, '/') + 1 - inspector_path;
    return path;
}

static bool find_inspector(void) {
    static const char *const candidates[] = {"vtshim-inspector", "vtshim/vtshim-inspector"};
    const struct text directory = get_library_directory();
    for (size_t i = 0; i < ARRAY_LENGTH(candidates); i++) {
        struct text path = directory;
        text_add(&path, candidates[i]);
        if (!kernel(access, inspector_path, X_OK))
            return true;
    }
    char directory_name[256];
    struct text escaped = TEXT_IN(directory_name);
    text_add_escaped(&escaped, directory.bytes, directory.length);
    log_launch_error("copy the program vtshim-inspector beside the library, into ", directory_name);
    return false;
}

/* Leaves stderr, the channel and the socket, and /dev/null for those that are missing. */
static void arrange_descriptors(int memory_fd, int socket_fd) {
    constexpr int FIRST_FREE_FD = WATCHER_SOCKET + 1;
    int sources[FIRST_FREE_FD] = {-1, -1, is_initial_stderr() ? 2 : -1, memory_fd, socket_fd};
    for (int fd = 0; fd < 2 * FIRST_FREE_FD; fd++) /* frees numbers, in case the table is full */
        if (fd != sources[2] && fd != memory_fd && fd != socket_fd)
            kernel(close, fd);
    for (int fd = 0; fd < FIRST_FREE_FD; fd++)
        sources[fd] = (int)kernel(fcntl, sources[fd], F_DUPFD, FIRST_FREE_FD);
    for (int fd = 0; fd < FIRST_FREE_FD; fd++) {
        long source = sources[fd] < 0 ? kernel(open, "/dev/null", O_RDWR) : sources[fd];
        kernel(dup2, source, fd);
    }
    kernel(close_range, FIRST_FREE_FD, ~0U, 0);
}

[[noreturn]] static void run_intermediate_process(const char *const arguments[],
                                                  bool waits_for_child) {
    kernel(setsid);
    kernel(chdir, initial_directory);
    long child = kernel(fork);
    if (!child) {
        kernel(execve, inspector_path, arguments, (char *[]){nullptr});
        log_message(NOTHING_WRITTEN "cannot run vtshim-inspector");
    } else if (child > 0 && waits_for_child) {
        kernel(close_range, 0, ~0U, 0);
        kernel(wait4, child, nullptr, __WALL);
    }
    kernel(exit_group, child < 0);
    __builtin_unreachable();
}

/* An orphan would come back to such a process, as a child that it can see. */
static bool adopts_orphans(void) {
    int reaper = 0;
    kernel(prctl, PR_GET_CHILD_SUBREAPER, &reaper);
    return reaper || kernel(getpid) == 1;
}

/* With a `reason`, the inspector only reports that, and is waited for. See its watcher.h. */
static bool launch_inspector(int memory_fd, int socket_fd, const char *reason) {
    static const char *const styles[] = {"off", "short", "full"};
    char pid[16];
    int own_pid = (int)kernel(getpid);
    struct text digits = TEXT_IN(pid);
    text_add_number(&digits, own_pid);
    first_observed_pid = first_observed_pid ?: own_pid;
    const char *const arguments[] = {"vtshim-inspector",
                                     "watch",
                                     pid,
                                     first_observed_pid == own_pid ? "first" : "forked",
                                     settings.format == FORMAT_JSON ? "json" : "text",
                                     styles[settings.trace_pinned],
                                     settings.report,
                                     settings.trace,
                                     log_get_destination(),
                                     reason,
                                     nullptr};
    bool stays_as_parent = !reason && adopts_orphans();
    long child = kernel(clone, 0);
    if (!child) {
        arrange_descriptors(memory_fd, socket_fd);
        run_intermediate_process(arguments, reason || stays_as_parent);
    }
    int status = 0;
    if (child > 0 && !stays_as_parent)
        kernel(wait4, child, &status, __WCLONE);
    return child > 0 && !status;
}

static bool launch_watcher(int memory_fd, int socket_fd) {
    return launch_inspector(memory_fd, socket_fd, nullptr);
}

static const char *get_program_path(void) {
    static char path[PATH_MAX];
    if (*path || kernel(readlink, "/proc/self/exe", path, sizeof path - 1) > 0)
        return path;
    return (const char *)getauxval(AT_EXECFN) ?: "";
}

bool inspector_launch_watcher(void) {
    modules_start(&_r_debug, get_program_path());
    activation_status_set("");
    if (is_watcher_needed() && find_inspector() && !channel_open(launch_watcher))
        log_launch_error("a limit on processes, descriptors, memory or file size is too low", "");
    observer_start();
    return true;
}

void inspector_report_skipped_activation(const char *reason) {
    activation_status_set(reason);
    if (channel) { /* activation failed halfway */
        recorder_stop();
        channel_set_reason(reason);
        channel_close();
    } else if (*settings.report && find_inspector()) {
        launch_inspector(-1, -1, reason);
    }
}
