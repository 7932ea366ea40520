/*
 * sys_directory.c: getdents. It lists virtual threads in our task directory, and leaves internal
 * descriptors out of our descriptor directories.
 *
 * A task list's position is the kernel's file offset, so lseek and dup need no help. After "." and
 * "..", it is an index in the registry. A thread that lives throughout a listing appears once.
 */
#include "runtime/base/platform.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/progress.h"
#include "runtime/process/directory_entry.h"
#include "runtime/process/proc_directory.h"
#include "runtime/process/proc_path.h"
#include "runtime/process/syscalls.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr long MAIN_POSITION = 2;

/* Builds the first record at or after *position, which moves past it. Returns 0 at the end. */
static size_t format_task_entry(const struct call *call, long *position, char *record) {
    if (*position < MAIN_POSITION) {
        const char *name = *position ? ".." : ".";
        struct stat status = {};
        kernel(newfstatat, call->arg[0], name, &status, 0);
        return directory_entry_format(call, record, name, status.st_ino, ++*position);
    }
    /* Main stays in the list as a zombie, until the process exits. */
    unsigned index = MIN(*position - MAIN_POSITION, registry_get_size());
    const struct thread *thread = index ? registry_next(&index) : get_main_thread();
    if (!thread)
        return 0;
    int id = load_relaxed(&thread->id);
    *position = MAIN_POSITION + MAX(index, 1U);
    return directory_entry_format_task(call, record, id, id, *position);
}

COLD static long list_threads(const struct call *call) {
    long position = kernel(lseek, call->arg[0], 0, SEEK_CUR);
    long length = 0;
    long error = MIN(position, 0);
    char record[MAX_TASK_ENTRY_SIZE];
    for (long next = position, size;
         !error && (size = (long)format_task_entry(call, &next, record));) {
        if (length + size > (unsigned)call->arg[2])
            error = -EINVAL;
        else if (!machine_copy((char *)call->arg[1] + length, record, size))
            error = -EFAULT;
        else
            length += size, position = next;
    }
    if (length)
        kernel(lseek, call->arg[0], position, SEEK_SET);
    return length ?: error;
}

/* From what the kernel has just written. Returns the length that is left. */
static long remove_internal_fds(const struct call *call, long length) {
    for (long offset = 0; offset < length;) {
        struct directory_entry *entry = (struct directory_entry *)(call->arg[1] + offset);
        if (is_internal_fd(proc_parse_name(directory_entry_get_name(call, entry))) &&
            proc_is_fd_list((struct directory_path){(int)call->arg[0], "", 0}))
            length = directory_entry_replace(call, length, entry, "", 0);
        else
            offset += entry->length;
    }
    return length;
}

/* The kernel stops after any entry if a signal is pending. */
static long list_in_kernel(struct call *call) {
    long capacity = (unsigned)call->arg[2];
    long words[7] = {call->number, call->arg[0], call->arg[1] + call->done, capacity - call->done};
    return call_add_count(call, kernel_call(call->self, words), capacity);
}

long sys_getdents(struct call *call) {
    struct stat status = {};
    if (!kernel(newfstatat, call->arg[0], "", &status, AT_EMPTY_PATH) &&
        !proc_may_be_directory(status.st_mode, status.st_blksize))
        return list_in_kernel(call);
    if (proc_is_task_list((struct directory_path){(int)call->arg[0], "", 0}))
        return list_threads(call);
    for (;;) {
        long length = call_kernel(call);
        if (length <= 0)
            return length;
        length = remove_internal_fds(call, length);
        if (length)
            return length;
    }
}
