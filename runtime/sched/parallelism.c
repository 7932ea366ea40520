#include "runtime/sched/parallelism.h"

#include "runtime/base/cpu_quota.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/settings.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/pool.h"

#include <linux/close_range.h>

constexpr nanos CHECK_INTERVAL = SECOND;

unsigned parallelism_get_usable(void) {
    uint64_t mask[MAX_SLOTS / 64] = {};
    unsigned cpu_count = kernel(sched_getaffinity, 0, sizeof mask, mask) < 0 ? MAX_SLOTS : 0;
    for (size_t i = 0; i < ARRAY_LENGTH(mask); i++)
        for (; mask[i]; mask[i] &= mask[i] - 1)
            cpu_count++;
    unsigned usable =
        settings.carriers ?: MIN(cpu_count, load_relaxed(&platform.cpu_quota) ?: cpu_count);
    return MIN(usable, settings.max_carriers ?: usable);
}

/* On a kernel thread with an empty descriptor table, so that it takes no number of the program's.
 */
static void refresh_quota(struct carrier *) {
    if (kernel(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE))
        return;
    long quota = cpu_quota_read(&platform.cpu_quota_sources);
    if (quota >= 0)
        store_relaxed(&platform.cpu_quota, quota);
}

void parallelism_follow_limits(nanos now) {
    static PER_ACTIVATION nanos check_at;
    static PER_ACTIVATION unsigned applied_quota;
    if (settings.carriers || fallback_is_in_progress())
        return;
    check_at = check_at ?: now + CHECK_INTERVAL;
    unsigned quota = load_relaxed(&platform.cpu_quota);
    if (now < check_at && quota == applied_quota)
        return;
    applied_quota = quota;
    unsigned usable = parallelism_get_usable();
    if (usable != load_relaxed(&pool.parallelism))
        pool_set_parallelism(usable);
    if (now < check_at)
        return;
    check_at = now + CHECK_INTERVAL;
    if (platform.cpu_quota_sources.length)
        carrier_spawn(CARRIER_MONITOR, refresh_quota);
}
