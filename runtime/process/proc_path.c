#include "runtime/process/proc_path.h"

#include "runtime/base/text.h"
#include "runtime/sched/registry.h"

static bool is_component_end(char byte) { return !byte || byte == '/'; }

/* What follows `name` if that is the first component of `path`, or nullptr. */
static const char *skip_component(const char *path, const char *name) {
    const char *rest = string_skip_prefix(path, name);
    return rest && is_component_end(*rest) ? rest : nullptr;
}

/* Skips slashes and "." components. */
static const char *skip_separators(const char *path) {
    while (*path == '/' || skip_component(path, "."))
        path++;
    return path;
}

/* What follows a first component that is a number without leading zeroes, or nullptr. */
static const char *parse_component(const char *path, int *number) {
    uint64_t value;
    const char *rest = string_parse_number(path, &value);
    if (!rest || !is_component_end(*rest) || value > INT32_MAX || (*path == '0' && rest > path + 1))
        return nullptr;
    *number = (int)value;
    return rest;
}

int proc_parse_name(const char *name) {
    int number;
    const char *rest = parse_component(name, &number);
    return rest && !*rest ? number : -1;
}

bool proc_path_find_thread(const char *path, struct thread_component *component) {
    for (const char *start = path; *start; start++) {
        if (start != path && start[-1] != '/')
            continue;
        int id = 0;
        const char *end =
            *start == 't' ? skip_component(start, "thread-self") : parse_component(start, &id);
        if (end && (*start == 't' || is_virtual_id(id))) {
            *component = (struct thread_component){start, end, id};
            return true;
        }
    }
    return false;
}

static bool is_attribute(const char *name) {
    return skip_component(name, "attr") || string_equals(name, "loginuid") ||
           string_equals(name, "timerslack_ns");
}

enum proc_entry proc_path_classify(const char *relative_path) {
    const char *name = skip_separators(relative_path);
    if (skip_component(name, "..") || skip_component(name, "task"))
        return ENTRY_OUTSIDE;
    return !*name                          ? ENTRY_DIRECTORY
           : is_attribute(name)            ? ENTRY_ATTRIBUTE
           : string_equals(name, "comm")   ? ENTRY_COMM
           : string_equals(name, "stat")   ? ENTRY_STAT
           : string_equals(name, "status") ? ENTRY_STATUS
                                           : ENTRY_OTHER;
}

bool path_ends_with(const char *path, const char *end, const char *name) {
    while (end > path && (end[-1] == '/' || (end[-1] == '.' && end > path + 1 && end[-2] == '/')))
        end--;
    size_t length = string_length(name);
    if ((size_t)(end - path) < length)
        return false;
    const char *start = end - length;
    return (start == path || start[-1] == '/') && string_skip_prefix(start, name);
}
