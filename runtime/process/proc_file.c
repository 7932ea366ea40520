#include "runtime/process/proc_file.h"

#include "runtime/base/allocator.h"
#include "runtime/base/platform.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/process/cgroup_file.h"
#include "runtime/process/proc_directory.h"
#include "runtime/process/proc_format.h"
#include "runtime/process/thread_name.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>

#include <unistd.h>

static uint64_t task_list_bitmap[(1 << 16) / 64];

bool proc_may_be_task_list(int fd) {
    unsigned index = (unsigned)fd / 64 % ARRAY_LENGTH(task_list_bitmap);
    return load_relaxed(&task_list_bitmap[index]) >> (unsigned)fd % 64 & 1;
}

void proc_note_opened_path(int fd, const char *path) {
    uint64_t *word = &task_list_bitmap[(unsigned)fd / 64 % ARRAY_LENGTH(task_list_bitmap)];
    uint64_t bit = 1UL << (unsigned)fd % 64;
    if (unlikely(path_ends_with(path, path + string_length(path), "task")))
        fetch_or(word, bit);
    else if (unlikely(load_relaxed(word) & bit))
        fetch_and(word, ~bit);
}

/* The thread that runs on the task whose stat or status is open at `fd`, or 0. */
static int read_owner_id(int fd, enum proc_entry entry) {
    char text[256] = "";
    if (entry != ENTRY_COMM)
        kernel(pread64, fd, text, sizeof text - 1, 0);
    int tid = proc_parse_task_id(text);
    return tid == process_id ? tid : binding_find_owner_id(tid);
}

/* The test costs as much as the open, so the last device that passed it is remembered. */
static bool is_on_procfs(struct directory_path process_directory, dev_t device) {
    static PER_ACTIVATION dev_t known_device;
    if (device != load_relaxed(&known_device) && !proc_has_sibling_thread_self(process_directory))
        return false;
    store_relaxed(&known_device, device);
    return true;
}

/* For a comm, stat or status that the kernel has found by itself: main's, or a bound thread's. */
NOINLINE static void identify_task_file(int fd, struct resolved_path *path) {
    struct directory_path parent = get_parent_directory(path->anchor, path->text);
    struct stat status = {};
    kernel(newfstatat, fd, "", &status, AT_EMPTY_PATH);
    if (status.st_blksize != PROC_BLOCK_SIZE || status.st_size || !S_ISREG(status.st_mode))
        return;
    const char *name = parent.path + parent.length;
    if (path_ends_with(parent.path, name, "self") && is_on_procfs(parent, status.st_dev)) {
        path->whole = true;
        path->thread_id = process_id; /* even if this procfs has another PID namespace's ids */
        return;
    }
    char bytes[12];
    struct text leader = TEXT_IN(bytes);
    text_add_number(&leader, process_id);
    path->whole = proc_is_process(parent);
    if (path->whole || proc_is_task(parent))
        path->thread_id =
            path_ends_with(parent.path, name, bytes) ? process_id : read_owner_id(fd, path->entry);
}

static enum descriptor_kind get_kind(const struct resolved_path *path) {
    switch (path->thread_id ? path->entry : ENTRY_OTHER) {
    case ENTRY_DIRECTORY:
        return KIND_THREAD_DIRECTORY;
    case ENTRY_COMM:
        return KIND_THREAD_NAME;
    case ENTRY_STAT:
        return path->whole ? KIND_PROCESS_STAT : KIND_THREAD_STAT;
    case ENTRY_STATUS:
        return KIND_THREAD_STATUS;
    default:
        return KIND_UNKNOWN;
    }
}

bool proc_file_track(int fd, const struct resolved_path *path) {
    const char *name = string_after_last(path->text, '/');
    const struct descriptor *reopened = descriptor_peek(proc_parse_name(name));
    struct resolved_path file = *path;
    proc_note_opened_path(fd, path->text);
    if (!file.thread_id)
        file.entry = proc_path_classify(name);
    if (!file.thread_id && file.entry >= ENTRY_COMM)
        identify_task_file(fd, &file);
    enum descriptor_kind kind = get_kind(&file) ?: cgroup_file_classify(fd, name);
    if (unlikely(reopened && is_thread_file_kind(reopened->kind)) &&
        proc_is_fd_list(get_parent_directory(path->anchor, path->text))) {
        kind = reopened->kind;
        file.thread_id = reopened->thread_id;
    }
    if (kind)
        descriptor_created_for_thread(fd, kind, file.thread_id);
    return kind;
}

/* The caller holds the descriptor's lock. Returns 0 or an error. */
static long store_translated_text(struct descriptor *descriptor, const char *original,
                                  size_t length) {
    size_t size = sizeof(struct file_copy) + length + THREAD_TEXT_GROWTH;
    struct file_copy *copy = memory_alloc_with_reserve(size);
    if (!copy)
        return -ENOMEM;
    struct text text = {copy->bytes, size - sizeof *copy, 0};
    bool is_main =
        descriptor->thread_id == process_id; /* whose files last as long as the process */
    struct thread *thread = is_main ? get_main_thread() : thread_lock_by_id(descriptor->thread_id);
    if (!thread) {
        memory_free(copy, size);
        return -ESRCH;
    }
    if (is_main)
        lock_acquire(&thread->lock);
    thread_text_write(&text, descriptor->kind, thread, original, length);
    lock_release(&thread->lock);
    *copy = (struct file_copy){.size = size, .length = text.length};
    descriptor_keep_copy(descriptor, copy);
    return 0;
}

static long refresh_copy(struct descriptor *descriptor, int fd) {
    for (size_t size = PAGE;; size *= 2) {
        char *original = memory_alloc_with_reserve(size);
        long result = original ? kernel(pread64, fd, original, size, 0) : -ENOMEM;
        if (result >= 0 && result < (long)size) {
            original[result] = 0;
            result = store_translated_text(descriptor, original, result);
        }
        memory_free(original, size);
        if (result <= 0)
            return result;
    }
}

/* As in the kernel, the text stays as it is for a read at the offset where the last one ended. */
static long read_segment(struct descriptor *descriptor, int fd, struct iovec segment,
                         size_t offset) {
    if (!is_thread_file_kind(descriptor->kind))
        return -EBADF;
    bool is_sequential = offset && descriptor->copy && offset == descriptor->copy->read_to;
    long error = is_sequential ? 0 : refresh_copy(descriptor, fd);
    if (error)
        return error;
    struct file_copy *copy = descriptor->copy;
    size_t length = offset < copy->length ? MIN(copy->length - offset, segment.iov_len) : 0;
    if (!machine_copy(segment.iov_base, copy->bytes + offset, length))
        return -EFAULT;
    copy->read_to = offset + length;
    return (long)length;
}

static long write_name(struct file_ref *file, struct iovec segment) {
    struct descriptor *descriptor = file_ref_lock_descriptor(file);
    struct thread *thread = thread_find_by_id(descriptor->thread_id);
    bool writable = kernel(fcntl, file->fd, F_GETFL) & O_ACCMODE;
    if (descriptor->thread_id == process_id) /* the leader has main's name too */
        kernel(write, file->fd, segment.iov_base, segment.iov_len);
    lock_release(&descriptor->lock);
    if (!writable)
        return -EBADF;
    if (!thread || file->kind != KIND_THREAD_NAME)
        return thread ? -EINVAL : -ESRCH;
    return thread_name_set(thread, (long)segment.iov_base, segment.iov_len)
               ?: (long)segment.iov_len;
}

static long transfer_segment(const struct transfer *transfer, size_t index, size_t offset) {
    struct iovec segment;
    if (!copy_in(&segment, &transfer->vector[index]))
        return -EFAULT;
    if (transfer->direction == WRITING)
        return segment.iov_len ? write_name(transfer->file, segment) : 0;
    struct descriptor *descriptor = file_ref_lock_descriptor(transfer->file);
    long length = read_segment(descriptor, transfer->file->fd, segment, offset);
    lock_release(&descriptor->lock);
    return length;
}

static long seek_file(struct file_ref *file, long offset, int whence) {
    long position = kernel(lseek, file_ref_begin_attempt(file), offset, whence);
    file_ref_end_attempt(file);
    return position;
}

NOINLINE long thread_file_transfer(const struct transfer *transfer, long offset) {
    if (transfer->vector_length > UIO_MAXIOV)
        return -EINVAL;
    if (is_cgroup_file_kind(transfer->kind))
        return cgroup_file_transfer(transfer, offset);
    long start = offset < 0 ? seek_file(transfer->file, 0, SEEK_CUR) : offset;
    long done = 0;
    long transferred = MIN(start, 0);
    for (size_t i = 0; i < transfer->vector_length && transferred >= 0; i++)
        done += MAX(transferred = transfer_segment(transfer, i, start + done), 0);
    if (done && offset < 0 && transfer->direction == READING)
        seek_file(transfer->file, start + done, SEEK_SET);
    return done ?: transferred;
}
