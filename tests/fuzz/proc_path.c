/* The thread components of a path are exactly those that a split at each slash finds with libc. */
#include "runtime/process/proc_path.h"
#include "runtime/sched/registry.h"
#include "tests/fuzz/target.h"

#include <stdio.h>

/* The id that `name` spells, 0 for "thread-self", or -1. */
static long get_expected_id(const char *name) {
    char canonical[32];
    long id = strtol(name, nullptr, 10);
    snprintf(canonical, sizeof canonical, "%ld", id);
    if (!strcmp(name, "thread-self"))
        return 0;
    return is_virtual_id(id) && !strcmp(name, canonical) ? id : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *path = strndup((const char *)data, size);
    char *copy = strdup(path);
    struct thread_component component = {.end = path};
    const char *last_name = "";
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (*name && (strcmp(name, ".") != 0 || name == copy))
            last_name = name;
        long id = get_expected_id(name);
        if (id < 0)
            continue;
        assert(proc_path_find_thread(component.end, &component));
        assert(component.id == id && component.start - path == name - copy);
        assert(component.end == component.start + strlen(name));
    }
    assert(!proc_path_find_thread(component.end, &component));
    assert(path_ends_with(path, strchr(path, 0), "task") == !strcmp(last_name, "task"));
    assert(proc_path_classify(path) != ENTRY_STAT || !strcmp(last_name, "stat"));
    free(copy);
    free(path);
    return 0;
}
