#include "runtime/process/proc_lookup.h"

#include "runtime/base/allocator.h"
#include "runtime/base/platform.h"
#include "runtime/base/text.h"
#include "runtime/io/descriptor.h"
#include "runtime/io/internal_fd.h"
#include "runtime/process/proc_directory.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"

#include <fcntl.h>
#include <linux/limits.h>

struct lookup {
    struct call *call;
    int argument_index;
    enum path_use use;
    struct resolved_path path;
    struct text text;
};

/* False for a path that the kernel will refuse, with EFAULT or ENAMETOOLONG. */
static inline bool is_readable_path(const char *path) {
    for (size_t i = 0; i < PATH_MAX && path; i++) {
        char byte;
        if ((!i || !((uintptr_t)(path + i) % PAGE)) && !copy_in(&byte, path + i))
            return false;
        if (!path[i])
            return true;
    }
    return false;
}

static long get_open_flags(const struct call *call) {
    long flags = call->arg[get_argument_index(call->row->path) + 1];
    if (call->number == SYS_openat2)
        copy_in(&flags, flags); /* the first field of struct open_how */
    return call->number == SYS_creat ? O_WRONLY : flags;
}

int proc_get_directory_thread(int fd) {
    const struct descriptor *descriptor = descriptor_peek(fd);
    return descriptor && load_relaxed(&descriptor->kind) == KIND_THREAD_DIRECTORY
               ? load_relaxed(&descriptor->thread_id)
               : 0;
}

static long bind_for_entry(int id, enum binding binding) {
    long tid = bind_thread(id, binding, "its entry in /proc");
    return tid == -ESRCH ? -ENOENT : tid < 0 ? -ENOMEM : tid;
}

long proc_bind_thread(int id) { return bind_for_entry(id, BOUND); }

static bool needs_kernel_thread(const struct lookup *lookup) {
    enum proc_entry entry = lookup->path.entry;
    if (lookup->use == PATH_LOOK_UP || entry == ENTRY_OUTSIDE)
        return false;
    /* Later calls may resolve beneath what openat2 returns, and could not reach another task. */
    bool keeps_directory =
        lookup->use == PATH_CHANGE_DIRECTORY || lookup->call->number == SYS_openat2;
    return entry < ENTRY_DIRECTORY || (entry == ENTRY_DIRECTORY && keeps_directory);
}

/* Notes that the path continues with `rest` in the directory of `id`. Returns a tid, or an error.
 */
static long enter_thread(struct lookup *lookup, int id, const char *rest, bool whole) {
    lookup->path.entry = proc_path_classify(rest);
    lookup->path.whole = whole;
    bool is_bound = needs_kernel_thread(lookup);
    lookup->path.thread_id = is_bound || lookup->path.entry == ENTRY_OUTSIDE ? 0 : id;
    if (!is_bound)
        return thread_get_proxy_tid(id);
    bool changes_thread = lookup->use == PATH_OPEN && lookup->path.entry == ENTRY_ATTRIBUTE &&
                          get_open_flags(lookup->call) & O_ACCMODE;
    return bind_for_entry(id, changes_thread ? BOUND_HERITABLE : BOUND);
}

static struct directory_path get_prefix(const struct lookup *lookup) {
    return (struct directory_path){lookup->path.anchor, lookup->text.bytes, lookup->text.length};
}

/* These two add a component for the kernel and return 1, or leave it and return 0, or fail. */
static long replace_thread_id(struct lookup *lookup, struct thread_component component) {
    if (!thread_find_by_id(component.id) || !proc_has_our_tasks(get_prefix(lookup)))
        return 0;
    bool whole = !proc_is_task_list(get_prefix(lookup));
    long tid = enter_thread(lookup, component.id, component.end, whole);
    if (tid > 0)
        text_add_number(&lookup->text, tid);
    return MIN(tid, 1);
}

static long replace_thread_self(struct lookup *lookup, struct thread_component component) {
    struct thread *self = lookup->call->self;
    bool names_link =
        !*component.end && lookup->use == PATH_OPEN && get_open_flags(lookup->call) & O_NOFOLLOW;
    if (lookup->use == PATH_LOOK_UP || names_link || !proc_has_thread_self(get_prefix(lookup)))
        return 0;
    long tid = enter_thread(lookup, self->id, component.end, false);
    if (tid < 0 || thread_is_bound_in_place(self))
        return MIN(tid, 0);
    if (proc_has_our_tasks(get_prefix(lookup))) {
        text_add(&lookup->text, "self/task/");
        text_add_number(&lookup->text, tid);
        return 1;
    }
    /* This procfs has the ids of an outer PID namespace, so only thread-self finds a task. */
    if (lookup->path.entry == ENTRY_DIRECTORY)
        return lookup->path.thread_id = 0, MIN(proc_bind_thread(self->id), 0);
    return binding_run_on_dedicated(self) < 0 ? -ENOMEM : 0;
}

/* For a relative path whose anchor is the directory of a proxy task for thread `id`. */
static long start_in_thread(struct lookup *lookup, int id, const char *path) {
    if (id != process_id && !thread_find_by_id(id))
        return -ENOENT;
    long tid = enter_thread(lookup, id, path, !proc_is_task(get_prefix(lookup)));
    if (tid > 0 && needs_kernel_thread(lookup)) {
        text_add(&lookup->text, "../");
        text_add_number(&lookup->text, tid);
        text_add(&lookup->text, "/");
    }
    return MIN(tid, 0);
}

static long rewrite_path(struct lookup *lookup, const char *rest, int anchor_thread) {
    long result = anchor_thread ? start_in_thread(lookup, anchor_thread, rest) : 0;
    for (struct thread_component component; result >= 0 && proc_path_find_thread(rest, &component);
         rest = component.end) {
        text_add_bytes(&lookup->text, rest, component.start - rest);
        result = component.id ? replace_thread_id(lookup, component)
                              : replace_thread_self(lookup, component);
        if (!result)
            text_add_bytes(&lookup->text, component.start, component.end - component.start);
    }
    text_add(&lookup->text, rest);
    return MIN(result, 0);
}

static inline long call_handler_unless_hidden(struct call *call, const struct resolved_path *path,
                                              path_handler *handler) {
    bool is_hidden = is_internal_fd(proc_parse_name(string_after_last(path->text, '/'))) &&
                     proc_is_fd_list(get_parent_directory(path->anchor, path->text));
    return unlikely(is_hidden) ? -ENOENT : handler(call, path);
}

COLD static long call_with_rewritten_path(struct lookup *lookup, int anchor_thread,
                                          path_handler *handler) {
    long *argument = &lookup->call->arg[lookup->argument_index];
    const char *original = lookup->path.text;
    size_t size = 2 * string_length(original) + 32; /* no component grows by more than its length */
    lookup->text = (struct text){memory_alloc_with_reserve(size), size, 0};
    lookup->path.text = lookup->text.bytes;
    long result = lookup->text.bytes ? rewrite_path(lookup, original, anchor_thread) : -ENOMEM;
    if (!result) {
        *argument = (long)lookup->path.text;
        result = call_handler_unless_hidden(lookup->call, &lookup->path, handler);
        *argument = (long)original;
    }
    memory_free(lookup->text.bytes, size);
    return result;
}

/* Main is the task of /proc/self, and the kernel lets only that task write most attributes. */
COLD static long bind_main_for_attribute(const struct lookup *lookup) {
    const char *path = lookup->path.text;
    for (const char *end = path; *end; end++) {
        struct directory_path prefix = {lookup->path.anchor, path, end - path};
        if ((end == path || end[-1] == '/') && proc_path_classify(end) == ENTRY_ATTRIBUTE &&
            (proc_is_process(prefix) || proc_is_task(prefix)))
            return MIN(bind_for_entry(process_id, BOUND_HERITABLE), 0);
    }
    return 0;
}

long proc_resolve_argument(struct call *call, int index, enum path_use use, path_handler *handler) {
    const char *text = (const char *)call->arg[index];
    struct lookup lookup = {.call = call,
                            .argument_index = index,
                            .use = use,
                            .path = {.anchor = get_path_anchor(call, index),
                                     .text = is_readable_path(text) ? text : ""}};
    text = lookup.path.text;
    int anchor_thread = *text && *text != '/' ? proc_get_directory_thread(lookup.path.anchor) : 0;
    if (unlikely(anchor_thread || proc_path_find_thread(text, &(struct thread_component){})))
        return call_with_rewritten_path(&lookup, anchor_thread, handler);
    bool main_writes =
        use == PATH_OPEN && call->self->id == process_id && get_open_flags(call) & O_ACCMODE;
    return (main_writes ? bind_main_for_attribute(&lookup) : 0)
               ?: call_handler_unless_hidden(call, &lookup.path, handler);
}
