#include "runtime/fallback/proc_translation.h"

#include "runtime/base/text.h"
#include "runtime/fallback/resumption.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/process/directory_entry.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/proc_file.h"
#include "runtime/process/proc_format.h"
#include "runtime/sched/binding.h"

#include <linux/futex.h>

static const char *get_path(const struct call *call) {
    return (const char *)call->arg[get_argument_index(call->row->path)];
}

constexpr size_t MAX_TRANSLATED_PATH = 256;

static bool follows_task_list(int anchor, const char *path, const char *component) {
    if (component == path)
        return anchor != AT_FDCWD && proc_may_be_task_list(anchor);
    return path_ends_with(path, component, "task") || path_ends_with(path, component, "proc");
}

/* Points argument `index` at `bytes`, with real ids in it. False if it has no virtual id. */
static bool translate_argument(struct call *call, int index, char bytes[MAX_TRANSLATED_PATH]) {
    const char *path = (const char *)call->arg[index];
    if (!path)
        return false;
    struct text real = {bytes, MAX_TRANSLATED_PATH, 0};
    const char *rest = path;
    for (struct thread_component component = {.end = path};
         proc_path_find_thread(component.end, &component);) {
        int tid = follows_task_list(get_path_anchor(call, index), path, component.start)
                      ? fallback_get_real_id(component.id)
                      : 0;
        if (!tid)
            continue;
        text_add_bytes(&real, rest, component.start - rest);
        text_add_number(&real, tid);
        rest = component.end;
    }
    text_add(&real, rest);
    if (rest == path || real.length == MAX_TRANSLATED_PATH - 1)
        return false;
    call->arg[index] = (long)bytes;
    return true;
}

/* A requeue of no waiters only reads its word, and no seccomp filter forbids futex. */
static bool is_readable_string(const char *string) {
    for (const char *at = string;; at++) {
        uintptr_t word = round_down((uintptr_t)at, sizeof(uint32_t));
        if ((at == string || !((uintptr_t)at % PAGE)) &&
            kernel(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word) == -EFAULT)
            return false;
        if (!*at)
            return true;
    }
}

/*
 * A bad pointer would no longer give us EFAULT. ENOENT shows that the kernel has read the first
 * path, but not the second.
 */
long fallback_translate_path(struct call *call) {
    long result = call_raw(call);
    char bytes[2][MAX_TRANSLATED_PATH];
    struct call translated = *call;
    unsigned left = call->row->path;
    for (size_t i = 0; i < ARRAY_LENGTH(bytes) && left && result == -ENOENT;
         i++, left &= left - 1) {
        int index = get_argument_index(left);
        if ((!i || is_readable_string((const char *)call->arg[index])) &&
            translate_argument(&translated, index, bytes[i]))
            result = call_raw(&translated);
    }
    return result;
}

long fallback_open(struct call *call) {
    long fd = fallback_translate_path(call);
    if (fd < 0)
        return fd;
    proc_note_opened_path((int)fd, get_path(call));
    /* Threads that wait for the end of the fallback would seem to be blocked in their next call. */
    if (proc_path_classify(string_after_last(get_path(call), '/')) >= ENTRY_STAT)
        resumption_wait_for_blocked_calls();
    return fd;
}

long fallback_readlink(struct call *call) {
    const long *buffer = &call->arg[get_argument_index(call->row->path) + 1];
    long length = fallback_translate_path(call);
    if (length <= 0 || !string_equals(get_path(call), "/proc/thread-self"))
        return length;
    int id = get_tid_word() ? (int)*get_tid_word() : 0;
    if (!fallback_get_real_id(id))
        return length;
    char link[THREAD_LINK_SIZE];
    length = (long)MIN(proc_format_thread_link(link, id), (unsigned)buffer[1]);
    __builtin_memcpy((void *)buffer[0], link, length);
    return length;
}

long fallback_getdents(struct call *call) {
    size_t capacity = (unsigned)call->arg[2];
    if (!proc_may_be_task_list((int)call->arg[0]) || capacity < MAX_TASK_ENTRY_SIZE)
        return call_raw(call);
    /* The shortest record grows by a third. */
    call->arg[2] = (long)MAX(capacity / 4 * 3, MAX_TASK_ENTRY_SIZE);
    long length = call_raw(call);
    for (long offset = 0; offset < length;) {
        struct directory_entry *entry = (struct directory_entry *)(call->arg[1] + offset);
        int id = binding_find_owner_id(proc_parse_name(directory_entry_get_name(call, entry)));
        if (fallback_get_real_id(id)) {
            char record[MAX_TASK_ENTRY_SIZE];
            size_t size =
                directory_entry_format_task(call, record, id, entry->inode, entry->next_offset);
            length = directory_entry_replace(call, length, entry, record, size);
        }
        offset += entry->length;
    }
    return length;
}
