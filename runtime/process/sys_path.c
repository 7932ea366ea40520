/* sys_path.c: calls that take a path, or describe what it names. It may be a thread's in procfs. */
#include "runtime/base/platform.h"
#include "runtime/base/text.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/syscalls.h"
#include "runtime/process/proc_directory.h"
#include "runtime/process/proc_file.h"
#include "runtime/process/proc_format.h"
#include "runtime/process/proc_lookup.h"
#include "runtime/process/syscalls.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>

static long open_path(struct call *call, const struct resolved_path *path) {
    long fd = call_kernel(call);
    if (fd < 0 || proc_file_track((int)fd, path))
        return fd;
    bool is_device =
        string_skip_prefix(path->text, "/dev/") && !string_skip_prefix(path->text, "/dev/shm/");
    descriptor_created(fd, is_device ? KIND_UNKNOWN : KIND_OPENED);
    return fd;
}

HOT long sys_open(struct call *call) { return proc_resolve_path(call, PATH_OPEN, open_path); }

/* A task directory has two links, and one more for each thread. */
static void correct_link_count(const struct call *call, struct directory_path path) {
    constexpr unsigned LINKS_WITHOUT_THREADS = 2;
    bool is_extended = call->number == SYS_statx;
    struct statx *extended = (struct statx *)call->arg[4];
    struct stat *status = (struct stat *)call->arg[call->number == SYS_newfstatat ? 2 : 1];
    bool is_candidate = is_extended
                            ? proc_may_be_directory(extended->stx_mode, extended->stx_blksize)
                            : proc_may_be_directory(status->st_mode, status->st_blksize);
    if (likely(!is_candidate) || !proc_is_task_list(path))
        return;
    if (is_extended)
        extended->stx_nlink = LINKS_WITHOUT_THREADS + count_listed_threads();
    else
        status->st_nlink = LINKS_WITHOUT_THREADS + count_listed_threads();
}

static long stat_path(struct call *call, const struct resolved_path *path) {
    long error = call_kernel(call);
    if (!error)
        correct_link_count(
            call, (struct directory_path){path->anchor, path->text, string_length(path->text)});
    return error;
}

HOT long sys_stat(struct call *call) { return proc_resolve_path(call, PATH_LOOK_UP, stat_path); }

long sys_fstat(struct call *call) {
    return stat_path(call, &(struct resolved_path){.anchor = (int)call->arg[0], .text = ""});
}

static long call_with_path(struct call *call, [[maybe_unused]] const struct resolved_path *path) {
    return call_kernel(call);
}

static long resolve_second_path(struct call *call,
                                [[maybe_unused]] const struct resolved_path *first) {
    int index = get_argument_index(call->row->path & (call->row->path - 1));
    return index < 0 ? call_kernel(call)
                     : proc_resolve_argument(call, index, PATH_LOOK_UP, call_with_path);
}

long sys_look_up_path(struct call *call) {
    return proc_resolve_path(call, PATH_LOOK_UP, resolve_second_path);
}

static long open_tree(struct call *call, [[maybe_unused]] const struct resolved_path *path) {
    return sys_create_descriptor(call);
}

long sys_open_tree(struct call *call) { return proc_resolve_path(call, PATH_LOOK_UP, open_tree); }

static long read_link(struct call *call, const struct resolved_path *path) {
    const long *buffer = &call->arg[get_argument_index(call->row->path) + 1];
    if (likely(!string_equals(string_after_last(path->text, '/'), "thread-self")) ||
        (int)buffer[1] <= 0 || !proc_has_our_tasks(get_parent_directory(path->anchor, path->text)))
        return call_kernel(call);
    char link[THREAD_LINK_SIZE];
    size_t length = MIN(proc_format_thread_link(link, call->self->id), (unsigned)buffer[1]);
    return machine_copy((void *)buffer[0], link, length) ? (long)length : -EFAULT;
}

long sys_readlink(struct call *call) { return proc_resolve_path(call, PATH_LOOK_UP, read_link); }

long sys_chdir(struct call *call) {
    return proc_resolve_path(call, PATH_CHANGE_DIRECTORY, call_with_path);
}

/* A working directory carries no thread id, so it must be that of the thread's own kernel thread.
 */
long sys_fchdir(struct call *call) {
    int id = proc_get_directory_thread((int)call->arg[0]);
    long tid = id ? proc_bind_thread(id) : 0;
    long error = tid < 0 ? tid : call_kernel(call);
    if (error || !tid)
        return error;
    char bytes[16];
    struct text sibling = TEXT_IN(bytes);
    text_add(&sibling, "../");
    text_add_number(&sibling, tid);
    kernel(chdir, bytes);
    return 0;
}
