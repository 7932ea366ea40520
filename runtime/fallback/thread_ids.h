/* thread_ids.h: virtual and real ids after a fallback. */
#pragma once

#include "runtime/base/platform.h"
#include "runtime/sched/registry.h"

static inline bool libc_holds_real_ids(void) {
    return unlikely(runtime_mode == MODE_FALLBACK) && !platform.libc_patched;
}

/* After a fallback: 0 unless it is the virtual id of a live thread. */
static inline int fallback_get_real_id(int id) {
    struct thread *thread = is_virtual_id(id) ? thread_find_by_id(id) : nullptr;
    return thread ? thread->sched.dedicated_carrier->tid : 0;
}
