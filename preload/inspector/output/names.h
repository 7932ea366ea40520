/* names.h: the text form of a thread's state, system call and descriptor. */
#pragma once

#include "runtime/trace/protocol.h"

extern const char *const thread_state_names[STATES];
extern const char *const park_cause_names[PARK_CAUSES];

/* The caller frees it. */
[[nodiscard]] char *format_call_name(const struct thread_record *thread);

/* The cause of its park, the call that blocks its carrier, or nullptr. The caller frees it. */
[[nodiscard]] char *format_wait_kind(const struct thread_record *thread);

/* As in "file" or "pipe". Returns nullptr if there is no descriptor or its type is unknown. */
const char *get_descriptor_type_name(const struct descriptor_record *record);

/* As in "fd 7, socket 10.0.0.1:80 to 10.0.0.2:51234", or nullptr. The caller frees it. */
[[nodiscard]] char *format_descriptor(const struct descriptor_record *record);
