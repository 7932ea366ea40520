/* messages.h: reads the runtime's messages from a byte stream, and validates them. */
#pragma once

#include "runtime/trace/protocol.h"

struct message {
    enum message_type type;
    union {
        uint32_t version;
        struct totals totals;
        struct thread_statistics thread_statistics;
        struct module_record module;
        struct thread_sample sample;
        struct pin_end pin_end;
        struct pin_total pin_total;
        struct thread_usage usage; /* only its first THREAD_USAGE_SIZE bytes */
        struct report_counters counters;
        int32_t error;
    };
};

/* Reads exactly `size` bytes from `source`, or returns false. */
typedef bool read_function(void *source, void *buffer, size_t size);

/*
 * Returns nullptr if `source` has no complete message, and exits if the message is malformed. The
 * result is valid until the next call.
 */
[[nodiscard]] const struct message *message_read(read_function *read_bytes, void *source);
