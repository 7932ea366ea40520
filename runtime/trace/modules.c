#include "runtime/trace/modules.h"

#include "runtime/trace/capture.h"

/* The loader may be changing the list, so it may hold invalid pointers or a cycle. */
constexpr int MAX_MODULES = 4096;

static const struct r_debug *list;
static const char *program_path;

void modules_start(const struct r_debug *loader, const char *program) {
    list = loader;
    program_path = program;
}

static struct link_map create_list_head(void) {
    return (struct link_map){.l_next = list ? load_relaxed(&list->r_map) : nullptr};
}

static bool read_next_module(struct link_map *map) {
    return map->l_next && capture_memory(map, (uintptr_t)map->l_next, sizeof *map) == sizeof *map;
}

static uint64_t compute_signature(void) {
    uint64_t signature = 0;
    struct link_map map = create_list_head();
    for (int index = 0; index < MAX_MODULES && read_next_module(&map); index++)
        signature = signature * 31 + (uintptr_t)map.l_ld;
    return signature;
}

bool modules_send_if_changed(struct message_sink *sink) {
    uint64_t signature = compute_signature();
    if (signature == sink->module_signature)
        return true;
    struct module_record *record = &sink->module;
    struct link_map map = create_list_head();
    for (int index = 0; index < MAX_MODULES && read_next_module(&map); index++) {
        const char *path = index ? map.l_name : program_path;
        __builtin_memset(record, 0, sizeof *record);
        record->bias = map.l_addr;
        record->dynamic_section = (uintptr_t)map.l_ld;
        capture_memory(record->path, (uintptr_t)path, sizeof record->path - 1);
        if (!sink->send(sink, MESSAGE_MODULE, record, sizeof *record))
            return false;
    }
    sink->module_signature = signature;
    return true;
}
