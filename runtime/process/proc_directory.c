#include "runtime/process/proc_directory.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/text.h"
#include "runtime/sched/monitor_request.h"

struct directory_path get_parent_directory(int anchor, const char *path) {
    return (struct directory_path){anchor, path, string_after_last(path, '/') - path};
}

/* Whether `directory`/`subdirectory``tid`/comm exists. A `tid` of zero is left out. */
static bool has_task(struct directory_path directory, const char *subdirectory, int tid) {
    size_t size = directory.length + 64;
    struct text path = {memory_alloc_with_reserve(size), size, 0};
    if (!path.bytes)
        return false;
    text_add_bytes(&path, directory.path, directory.length);
    text_add(&path, directory.length ? "/" : "");
    text_add(&path, subdirectory);
    if (tid)
        text_add_number(&path, tid);
    text_add(&path, "/comm");
    struct stat status;
    bool exists = !kernel(newfstatat, directory.anchor, path.bytes, &status, 0);
    memory_free(path.bytes, size);
    return exists;
}

/* With the leader, since the procfs of an outer PID namespace may have any one of our ids. */
static bool has_monitor(struct directory_path directory, const char *subdirectory) {
    return has_task(directory, subdirectory, monitor->tid) &&
           has_task(directory, subdirectory, process_id);
}

bool proc_has_our_tasks(struct directory_path directory) {
    return has_monitor(directory, "self/task/") || proc_is_task_list(directory);
}

bool proc_is_task_list(struct directory_path directory) {
    return has_monitor(directory, "") && has_monitor(directory, "../task/");
}

bool proc_is_process(struct directory_path directory) { return has_monitor(directory, "task/"); }

bool proc_is_task(struct directory_path directory) {
    return has_monitor(directory, "../") && has_monitor(directory, "../../task/");
}

bool proc_is_fd_list(struct directory_path directory) {
    return (has_monitor(directory, "../task/") || has_monitor(directory, "../../../task/")) &&
           !has_monitor(directory, "");
}

bool proc_has_thread_self(struct directory_path directory) {
    return has_task(directory, "thread-self/../..", 0);
}

bool proc_has_sibling_thread_self(struct directory_path directory) {
    return has_task(directory, "../thread-self/../..", 0);
}
