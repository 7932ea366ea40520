#include "runtime/process/child.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/io/internal_fd.h"
#include "runtime/signal/action.h"

#include <linux/prctl.h>

void runtime_leave_in_child(const struct inheritance *inheritance, bool shares_memory) {
    signal_actions_restore(inheritance->keeps_handlers);
    kernel(sigaltstack, &inheritance->signal_stack, nullptr);
    kernel(prctl, PR_SET_NAME, inheritance->name);
    /* The calls of one that shares our memory pass through, since `in_runtime` stays set. */
    if (!shares_memory) {
        internal_fds_close();
        internal_fds_close_duplicates();
        memory_reset_state();
        /* Timers are not inherited. */
        platform.signals_targeting_main = platform.signals_of_cpu_timers = 0;
        runtime_mode = MODE_INACTIVE;
    }
}
