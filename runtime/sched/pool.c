#include "runtime/sched/pool.h"

#include "runtime/base/settings.h"
#include "runtime/base/trace_point.h"
#include "runtime/sched/monitor_request.h"

PER_ACTIVATION struct pool_counts pool;

static PER_ACTIVATION struct {
    struct lock resize_lock; /* taken before a group's */
    bool closed;
    unsigned group_size;
    void (*work)(struct carrier *);
} pool_state;

unsigned pool_count_spares(void) {
    unsigned count = 0;
    groups_for_each(group)
        count += load_relaxed(&group->spare_count);
    return count;
}

/* The caller holds the group's lock, as for all static functions here but start_carrier. */
static void set_owner(struct slot *slot, struct carrier *owner) {
    store_seq_cst(&slot->owner, owner);
    fetch_add(&slot->group->vacant, owner ? -1 : 1);
    if (owner)
        owner->sched.slot = slot;
}

static void set_open(struct slot_group *group, unsigned open) {
    group_for_each_slot(slot, group)
        if (slot->rank >= open && slot->owner)
            set_owner(slot, nullptr);
    if (group->first && group->open && !open)
        store_seq_cst(&group->was_closed, true);
    unsigned change = open - group->open;
    store_seq_cst(&group->open, open);
    fetch_add(&group->vacant, change);
    fetch_add(&pool.open, change);
}

static struct carrier *get_spare(struct link *link) {
    return CONTAINER_OF(link, struct carrier, sched.link);
}

void pool_set_parallelism(unsigned parallelism) {
    lock_acquire(&pool_state.resize_lock);
    parallelism = pool_state.closed ? 0 : parallelism;
    unsigned count =
        MIN((parallelism + pool_state.group_size - 1) / pool_state.group_size, MAX_GROUPS);
    unsigned total_count = MAX(count, slots.group_count);
    for (unsigned index = 0; index < total_count; index++) {
        struct slot_group *group = &slots.groups[index];
        lock_acquire(&group->lock);
        group->index = index;
        store_relaxed(&group->parallelism,
                      index < count ? parallelism / count + (index < parallelism % count) : 0);
        set_open(group, group->parallelism);
        if (pool_state.closed)
            for (struct link *link = group->spares.first; link; link = link->next)
                carrier_wake(get_spare(link));
        lock_release(&group->lock);
    }
    store_release(&slots.group_count, total_count);
    if (parallelism)
        store_relaxed(&pool.parallelism, parallelism);
    lock_release(&pool_state.resize_lock);
    monitor_resume_ticking();
}

void pool_close(void) {
    store_seq_cst(&pool_state.closed, true);
    pool_set_parallelism(0);
}

struct slot *pool_start(void (*work)(struct carrier *), unsigned parallelism, unsigned group_size) {
    if (!slots_start())
        return nullptr;
    pool_state.work = work;
    /* These settings limit the whole process, and one group could exhaust them for the others. */
    pool_state.group_size = settings.max_carriers || settings.min_runnable ? MAX_SLOTS : group_size;
    pool_set_parallelism(parallelism);
    return pool_get_first_slot(slots.groups);
}

void pool_set_extra_slots(struct slot_group *group, unsigned extra) {
    lock_acquire(&group->lock);
    if (group->parallelism)
        set_open(group, group->parallelism + extra);
    lock_release(&group->lock);
}

struct slot *pool_get_first_slot(struct slot_group *group) {
    struct slot *first = slot_follow(&group->first);
    if (first)
        return first;
    lock_acquire(&group->lock);
    first = group->first ?: slot_create(group);
    lock_release(&group->lock);
    return first;
}

/* Whether a pinned carrier may be compensated for, by VTSHIM_MIN_RUNNABLE. */
static bool may_assign_slot(const struct slot_group *group) {
    unsigned assigned_count = group->open - group->vacant;
    return group->vacant && (!settings.min_runnable || assigned_count < settings.min_runnable ||
                             pool.carriers - group->spare_count < group->parallelism);
}

static void remove_spare(struct slot_group *group, struct carrier *spare) {
    list_remove(&group->spares, &spare->sched.link);
    spare->sched.spare = false;
    add_single_writer(&group->spare_count, -1);
}

static struct carrier *pop_spare(struct slot_group *group) {
    struct carrier *spare = group->spares.last ? get_spare(group->spares.last) : nullptr;
    if (spare)
        remove_spare(group, spare);
    return spare;
}

static bool is_at_cap(void) {
    return settings.max_carriers && load_relaxed(&pool.carriers) >= settings.max_carriers;
}

void pool_request(struct slot_group *group) {
    if (load_seq_cst(&group->request) != NOT_REQUESTED)
        return;
    struct carrier *spare = nullptr;
    bool needs_monitor = false;
    lock_acquire(&group->lock);
    if (group->request == NOT_REQUESTED && may_assign_slot(group)) {
        spare = pop_spare(group);
        store_seq_cst(&group->request, spare ? CARRIER_COMING : CARRIER_NEEDED);
        needs_monitor = !spare && !is_at_cap();
    }
    lock_release(&group->lock);
    if (spare)
        carrier_wake(spare);
    if (needs_monitor)
        monitor_notify();
}

/* A new carrier inherits the caller's last slot, and with it the group. */
static bool start_carrier(struct slot_group *group) {
    struct carrier *self = carrier_self();
    struct slot *own_slot = self->sched.slot;
    self->sched.slot = group->first;
    fetch_add(&pool.carriers, 1);
    bool started = carrier_spawn(CARRIER_POOL, pool_state.work);
    if (!started)
        fetch_add(&pool.carriers, -1);
    self->sched.slot = own_slot;
    return started;
}

static bool claim_request(struct slot_group *group) {
    if (load_seq_cst(&group->request) != CARRIER_NEEDED || is_at_cap())
        return false;
    lock_acquire(&group->lock);
    bool needed = group->request == CARRIER_NEEDED;
    if (needed)
        store_seq_cst(&group->request, CARRIER_COMING);
    lock_release(&group->lock);
    return needed;
}

static void set_request(struct slot_group *group, enum carrier_request request) {
    lock_acquire(&group->lock);
    store_seq_cst(&group->request, request);
    lock_release(&group->lock);
}

bool pool_grow(void) {
    bool succeeded = true;
    groups_for_each(group)
        if (claim_request(group) && !start_carrier(group)) {
            set_request(group, NOT_REQUESTED);
            succeeded = false;
        }
    return succeeded;
}

void pool_help_grow(void) {
    constexpr int MAX_STARTS = 2;
    int start_count = 0;
    groups_for_each(group) {
        if (start_count == MAX_STARTS || group == carrier_get_group(carrier_self()) ||
            !claim_request(group))
            continue;
        start_count++;
        if (!start_carrier(group)) { /* only the monitor retries */
            set_request(group, CARRIER_NEEDED);
            monitor_notify();
        }
    }
}

void pool_surge(struct slot_group *group, unsigned count) {
    for (; count && !settings.min_runnable; count--) {
        lock_acquire(&group->lock);
        struct carrier *spare = pop_spare(group);
        add_single_writer(&group->surge_count, 1);
        lock_release(&group->lock);
        if (spare) {
            carrier_wake(spare);
        } else if (is_at_cap() || !start_carrier(group)) {
            lock_acquire(&group->lock);
            add_single_writer(&group->surge_count, -(group->surge_count > 0));
            lock_release(&group->lock);
            return;
        }
    }
}

bool pool_release_slot(struct slot *slot, struct carrier *owner) {
    lock_acquire(&slot->group->lock);
    bool held = slot->owner == owner;
    if (held)
        set_owner(slot, nullptr);
    lock_release(&slot->group->lock);
    return held;
}

bool pool_reclaim(struct carrier *self) {
    struct slot *slot = self->sched.slot;
    if (self->sched.role != CARRIER_POOL || load_relaxed(&slot->owner))
        return false;
    lock_acquire(&slot->group->lock);
    bool vacant = !slot->owner && slot->rank < slot->group->open;
    if (vacant)
        set_owner(slot, self);
    lock_release(&slot->group->lock);
    return vacant;
}

/* Prefers a slot with work. */
static bool take_vacant_slot(struct slot_group *group, struct carrier *self) {
    struct slot *best = nullptr;
    if (!group->vacant)
        return false;
    group_for_each_slot(slot, group)
        if (slot->rank < group->open && !slot->owner && (!best || run_queue_length(&slot->queue)))
            best = slot;
    best = best ?: slot_create(group);
    if (best)
        set_owner(best, self);
    return best;
}

enum assignment pool_wait_for_assignment(struct carrier *self, bool is_new) {
    struct slot_group *group = carrier_get_group(self);
    if (is_new)
        trace_event(spare_started, self->tid, pool.carriers);
    nanos retirement = deadline_after(settings.keepalive);
    lock_acquire(&group->lock);
    for (bool requested = is_new, timed_out = false;;) {
        /* Then another carrier is coming for each of `surge_count`, whichever arrived first. */
        bool answers_request = group->request == CARRIER_COMING;
        if (requested || group->request == CARRIER_NEEDED)

            store_seq_cst(&group->request, NOT_REQUESTED);
        bool has_slot = take_vacant_slot(group, self);
        if (has_slot || (requested && group->surge_count)) {
            if (!has_slot)
                store_seq_cst(&self->sched.in_surge, true);
            if (requested && group->surge_count && !(has_slot && answers_request))
                add_single_writer(&group->surge_count, -1);
            lock_release(&group->lock);
            return has_slot ? ASSIGNED_SLOT : ASSIGNED_SURGE;
        }
        if (timed_out || load_relaxed(&pool_state.closed))
            break;
        list_append(&group->spares, &self->sched.link);
        self->sched.spare = true;
        add_single_writer(&group->spare_count, 1);
        lock_release(&group->lock);
        timed_out = !carrier_sleep(self, retirement);
        lock_acquire(&group->lock);
        requested = !self->sched.spare;
        if (!requested)
            remove_spare(group, self);
    }
    fetch_add(&pool.carriers, -1);
    lock_release(&group->lock);
    trace_event(spare_retired, self->tid, pool.carriers);
    return ASSIGNED_RETIREMENT;
}
