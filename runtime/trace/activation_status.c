#include "runtime/trace/activation_status.h"

#include "runtime/base/text.h"
#include "runtime/trace/protocol.h"

/* A section of its own can be found even in a stripped library. */
[[gnu::used, gnu::section(ACTIVATION_STATUS_SECTION)]]
static struct activation_status status = {.magic = ACTIVATION_STATUS_MAGIC};

void activation_status_set(const char *reason) {
    struct text text = TEXT_IN(status.reason);
    text_add(&text, reason);
}

const char *activation_status_begin_attempt(void) {
    store_seq_cst(&status.is_activating, true);
    return load_seq_cst(&status.is_detached) ? DETACH_REASON : nullptr;
}

void activation_status_end_attempt(void) { store_release(&status.is_activating, false); }
