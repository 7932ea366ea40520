/* core_index.h: leads the reader of a core file to the runtime's state, without symbols. */
#pragma once

#include "runtime/base/allocator.h"
#include "runtime/trace/protocol.h"

#define CORE_INDEX_MAGIC "vtshim core idx"

struct core_index {
    char magic[sizeof CORE_INDEX_MAGIC];
    struct core_layout {
        uint32_t version, thread_size, carrier_size;
    } layout;
    const int *mode; /* runtime_mode */
    const void *stubs;
    const struct sparse_array *thread_records;
};

/* A reader that was compiled with another layout cannot interpret the records. */
constexpr struct core_layout CORE_LAYOUT = {PROTOCOL_VERSION, sizeof(struct thread),
                                            sizeof(struct carrier)};

/* At activation. Until then the library's memory holds no index. */
void core_index_publish(void);
