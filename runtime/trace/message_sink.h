/* message_sink.h: a destination for messages: a watcher's ring buffer, or a session's socket. */
#pragma once

#include "runtime/trace/protocol.h"

struct message_sink {
    /* False if the message was dropped. */
    bool (*send)(struct message_sink *sink, enum message_type type, const void *body, size_t size);
    uint64_t module_signature;   /* of the modules that it has received */
    struct module_record module; /* too large for the sender's stack */
};
