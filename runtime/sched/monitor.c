#include "runtime/sched/monitor.h"

#include "runtime/base/kernel.h"
#include "runtime/base/log.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/compensation.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/group.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/parallelism.h"
#include "runtime/sched/surge.h"

#include <linux/prctl.h>

constexpr nanos SPAWN_RETRY = 10 * MILLISECOND;
constexpr nanos FALLBACK_POLL_INTERVAL = MILLISECOND;

/* Returns when to try again. */
static nanos grow_pool(nanos now) {
    static PER_ACTIVATION nanos retry_at, failing_since;
    static PER_ACTIVATION bool reported;
    if (now < retry_at)
        return retry_at;
    if (retry_at)
        groups_for_each(group)
            if (slot_follow(&group->first) && !group_has_idle_carrier(group))
                pool_request(group);
    retry_at = 0;
    if (pool_grow()) {
        failing_since = 0;
        return NEVER;
    }
    failing_since = failing_since ?: now;
    compensation_poll_unserved_groups();
    bool stalled = true;
    groups_for_each(group)
        stalled &= load_relaxed(&group->vacant) == load_relaxed(&group->open);
    if (stalled && now - failing_since > SECOND && !reported) {
        reported = true;
        log_message(
            "cannot start a carrier, and all are blocked; still trying (is RLIMIT_NPROC too low?)");
    }
    return retry_at = now + SPAWN_RETRY;
}

void monitor_run(struct carrier *self) {
    kernel(prctl, PR_SET_NAME, "vtshim");
    for (;;) {
        struct monitor_request *requests = monitor_take_requests();
        bool notified_again = requests && sched_callbacks.route_signals(0);
        monitor_serve_requests(requests);
        if (fallback_is_in_progress() && sched_callbacks.advance_fallback())
            return;

        nanos now = self->sched.now = clock_now();
        nanos next = compensation_run_tick(now);
        if (next != NEVER)
            parallelism_follow_limits(now);
        next = MIN(next, grow_pool(now));
        next = MIN(next, surge_run_maintenance(now));
        next = MIN(next, sched_callbacks.run_maintenance(now));
        if (fallback_is_in_progress())
            next = MIN(next, now + FALLBACK_POLL_INTERVAL);
        if (!notified_again)
            sched_callbacks.route_signals(time_until(next));
    }
}
