#include "preload/inspector/transport/messages.h"

#include "preload/inspector/base/log.h"

static constexpr size_t MAX_BODY_SIZES[] = {
    [MESSAGE_HELLO] = sizeof(uint32_t),
    [MESSAGE_TOTALS] = sizeof(struct totals),
    [MESSAGE_THREAD_STATISTICS] = sizeof(struct thread_statistics),
    [MESSAGE_MODULE] = sizeof(struct module_record),
    [MESSAGE_THREAD] = sizeof(struct thread_sample),
    [MESSAGE_PIN_END] = sizeof(struct pin_end),
    [MESSAGE_PIN_TOTAL] = sizeof(struct pin_total),
    [MESSAGE_THREAD_USAGE] = THREAD_USAGE_SIZE,
    [MESSAGE_REPORT_COUNTERS] = sizeof(struct report_counters),
    [MESSAGE_GOODBYE] = sizeof(int32_t),
};

static bool is_valid_header(struct message_header header) {
    return header.type < ARRAY_LENGTH(MAX_BODY_SIZES) && header.size <= MAX_BODY_SIZES[header.type];
}

static bool is_valid_record(const struct thread_record *thread) {
    return thread->state < STATES && thread->park_cause >= -1 && thread->park_cause < PARK_CAUSES;
}

static bool is_valid_body(const struct message *message, size_t size) {
    if (message->type == MESSAGE_THREAD)
        return size == get_thread_sample_size(&message->sample) &&
               is_valid_record(&message->sample.thread);
    if (message->type == MESSAGE_THREAD_USAGE && !is_valid_record(&message->usage.thread))
        return false;
    return size == MAX_BODY_SIZES[message->type] &&
           (message->type != MESSAGE_HELLO || message->version == PROTOCOL_VERSION);
}

const struct message *message_read(read_function *read_bytes, void *source) {
    static struct message message;
    struct message_header header;
    if (!read_bytes(source, &header, sizeof header))
        return nullptr;
    if (is_valid_header(header)) {
        message.type = header.type;
        if (!read_bytes(source, &message.sample, header.size))
            return nullptr;
        if (is_valid_body(&message, header.size))
            return &message;
    }
    exit_with_error("invalid message (type %u, %u bytes): the process's library may be of another "
                    "version than vtshim-inspector",
                    header.type, header.size);
}
