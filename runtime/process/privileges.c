#include "runtime/process/privileges.h"

#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"

static PER_ACTIVATION bool exits_are_monitored;

static bool have_all_threads_changed(void) {
    threads_for_each(thread)
        if (!load_relaxed(&thread->process.privileges_changed))
            return false;
    return true;
}

COLD void privileges_check_carriers(void) {
    store_seq_cst(&exits_are_monitored, true);
    if (have_all_threads_changed())
        (void)fallback_begin("every thread has changed its own privileges");
}

bool privileges_need_check(void) {
    return load_seq_cst(&exits_are_monitored) && !fallback_is_in_progress();
}
