#include "runtime/trace/core_index.h"

#include "runtime/sched/registry.h"

[[gnu::used]] static struct core_index core_index;

void core_index_publish(void) {
    core_index = (struct core_index){.magic = CORE_INDEX_MAGIC,
                                     .layout = CORE_LAYOUT,
                                     .mode = &runtime_mode,
                                     .stubs = stubs,
                                     .thread_records = registry_get_records()};
}
