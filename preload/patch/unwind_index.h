/* unwind_index.h: where a loaded object's functions are. */
#pragma once

#include <stdint.h>
#include <string.h>

/* .eh_frame_hdr as every linker writes it. Its sorted table tells where functions start. */
struct unwind_index {
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description;
    } functions[];
};

static inline bool has_standard_encoding(const struct unwind_index *index) {
    return index && !memcmp(index->encodings, "\x01\x1b\x03\x3b", sizeof index->encodings);
}
