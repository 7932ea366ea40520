#include "runtime/sched/group.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/monitor_request.h"

constexpr int MAX_CANDIDATES = 4;
constexpr int NODE_SHIFT = 16; /* of a location; the CPU is below */

static PER_ACTIVATION struct {
    alignas(CACHE_LINE) uint64_t bitmap;
} idle_groups;

COLD void group_wake_idle_carrier(struct slot_group *group) {
    if (load_seq_cst(&group->sleepers)) {
        sched_callbacks.notify_poller(group->index);
        return;
    }
    struct carrier *watcher = load_seq_cst(&group->watcher);
    if (watcher)
        carrier_wake(watcher);
    else if (load_seq_cst(&group->vacant))
        pool_request(group);
    else if (!load_seq_cst(&group->open))
        monitor_resume_ticking(); /* its tick empties a closed group */
}

void groups_publish_idle(uint64_t bitmap) {
    if (load_relaxed(&idle_groups.bitmap) != bitmap)
        store_relaxed(&idle_groups.bitmap, bitmap);
}

static unsigned read_location(void) {
    unsigned cpu = 0, node = 0;
    kernel(getcpu, &cpu, &node, nullptr);
    return node << NODE_SHIFT | cpu;
}

void group_record_location(struct slot_group *group) {
    store_relaxed(&group->location, read_location());
}

/* Linux numbers the CPUs of one cache consecutively. A group with no carrier comes last. */
static unsigned get_distance(const struct slot_group *group, unsigned location) {
    return group_has_idle_carrier(group) ? load_relaxed(&group->location) ^ location : -1U;
}

struct slot *group_find_idle_slot(const struct slot_group *origin, bool claim) {
    uint64_t bitmap = load_relaxed(&idle_groups.bitmap) & ~(1UL << origin->index);
    if (!bitmap)
        return nullptr;
    /* Each origin starts at its own index, so that concurrent searches choose different groups. */
    bitmap = bitmap >> origin->index | bitmap << (-origin->index % MAX_GROUPS);
    unsigned location = claim ? read_location() : load_relaxed(&origin->location);
    struct slot_group *nearest = nullptr;
    for (int count = 0; bitmap && count < MAX_CANDIDATES; count++, bitmap &= bitmap - 1) {
        struct slot_group *group =
            &slots.groups[(origin->index + __builtin_ctzl(bitmap)) % MAX_GROUPS];
        if (group_has_capacity(group) &&
            (!nearest || get_distance(group, location) < get_distance(nearest, location)))
            nearest = group;
    }
    if (!nearest)
        return nullptr;
    if (claim)
        fetch_and(&idle_groups.bitmap, ~(1UL << nearest->index));
    group_for_each_slot(slot, nearest)
        if (slot_is_unattended(slot))
            return slot;
    return pool_get_first_slot(nearest);
}
