#include "runtime/sched/compensation.h"

#include "runtime/base/trace_point.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/kernel_call.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/surge.h"

/* A tick costs about 30 µs, so the period grows while nothing is stuck. */
constexpr nanos MIN_TICK_PERIOD = 500 * MICROSECOND;
constexpr nanos MAX_TICK_PERIOD = 8 * MILLISECOND;
constexpr nanos CPU_BOUND_THRESHOLD = MILLISECOND;
constexpr nanos CALL_TIMEOUT = 2 * MILLISECOND;
constexpr nanos FAULT_TIMEOUT = 8 * MILLISECOND;
constexpr nanos DECAY_INTERVAL = 200 * MILLISECOND;
constexpr unsigned SLOTS_PER_CPU_BOUND_THREAD = 4;
constexpr unsigned MAX_EXTRA_SLOTS = 32; /* in each group */
constexpr nanos EXTRA_SLOTS_TIMEOUT = 100 * MILLISECOND;

static PER_ACTIVATION struct {
    nanos period, next;
    unsigned recently_taken_count;
    nanos last_decay;
} ticks;

/* What one tick found in one group. */
struct findings {
    bool busy, stuck, backlog;
};

static bool has_due_work(struct slot *slot, nanos now) {
    return run_queue_length(&slot->queue) || wheel_get_next_deadline(&slot->timers) <= now;
}

static void take_slot(struct slot *slot, struct carrier *owner, struct thread *thread, long call) {
    if (!pool_release_slot(slot, owner))
        return;
    fetch_and(&thread->sched.pending_work, ~WORK_YIELD);
    if (compare_exchange(&thread->sched.state, RUNNING, PINNED))
        trace_event(pinned, thread->id, call);
    if (!group_has_idle_carrier(slot->group))
        pool_request(slot->group);
    else if (has_due_work(slot, NEVER - 1))
        group_wake_idle_carrier(slot->group);
}

/*
 * A carrier that uses no CPU is blocked, or only waits for a CPU. In the second case a spare makes
 * the others wait longer still, so each slot that is taken lengthens the timeout for the next.
 */
static nanos get_stuck_timeout(bool in_call, nanos now) {
    if (surge_is_confirmed(now))
        return MIN_TICK_PERIOD;
    if (now - ticks.last_decay > DECAY_INTERVAL) {
        ticks.recently_taken_count =
            now - ticks.last_decay > 2 * DECAY_INTERVAL ? 0 : ticks.recently_taken_count / 2;
        ticks.last_decay = now;
    }
    return (in_call ? CALL_TIMEOUT : FAULT_TIMEOUT) * (1L + MIN(ticks.recently_taken_count, 16U));
}

static void handle_stuck_owner(struct slot *slot, struct carrier *owner, struct thread *thread,
                               nanos now) {
    struct slot_sample *sample = &slot->sample;
    bool same_call = load_acquire(&owner->sched.kernel_call) &&
                     load_relaxed(&owner->sched.kernel_calls) == sample->kernel_calls;
    nanos cpu = clock_read(clock_id_for_task(owner->tid));
    sample->cpu = sample->cpu ?: cpu;
    long call = same_call ? load_relaxed(&owner->sched.kernel_number) : -1;
    bool is_cpu_bound = cpu - sample->cpu >= CPU_BOUND_THRESHOLD;
    if (same_call)
        predictor_suspect(call, load_relaxed(&owner->sched.kernel_argument));
    if (is_cpu_bound || now - sample->since >= get_stuck_timeout(same_call, now)) {
        ticks.recently_taken_count += !is_cpu_bound && !surge_is_confirmed(now);
        take_slot(slot, owner, thread, call);
        surge_begin(slot->group);
    } else {
        fetch_or(&thread->sched.pending_work, WORK_YIELD);
    }
}

/* Its group's idle carriers could not run these threads, so those of other groups do. */
static void export_queue(struct slot *slot, nanos now) {
    struct batch woken = {};
    slot_expire_timers(slot, now, &woken);
    sched_callbacks.poll(carrier_self(), slot->group->index, 0, &woken);
    slot_submit(slot, &woken, QUEUE_LAST);
    unsigned share =
        MAX(run_queue_length(&slot->queue) / slots.group_count, slot->group->parallelism);
    for (struct slot *target;
         run_queue_length(&slot->queue) && (target = group_find_idle_slot(slot->group, true));)
        balance_transfer(target, slot, share);
    group_wake_idle_carrier(slot->group); /* the poll may have consumed a notification */
}

/* Prefers one in `preferred`. nullptr if every carrier is pinned. */
static struct slot *find_owned_slot(const struct slot_group *preferred) {
    for (unsigned offset = 0; offset < slots.group_count; offset++)
        group_for_each_slot(slot, &slots.groups[(preferred->index + offset) % slots.group_count])
            if (load_seq_cst(&slot->owner))
                return slot;
    return nullptr;
}

static void evacuate_slot(struct slot *slot, struct slot *target, nanos timers_until) {
    struct batch woken = {};
    slot_expire_timers(slot, timers_until, &woken);
    slot_submit(slot, &woken, QUEUE_LAST);
    balance_transfer(target, slot, -1U);
}

/* Idle carriers serve such a slot, but busy ones never would. Returns whether it has work. */
static bool inspect_vacant_slot(struct slot *slot, nanos now) {
    bool has_work = has_due_work(slot, now);
    if (has_work &&
        (slot->sample.waits_for_owner || slot->rank >= load_relaxed(&slot->group->open))) {
        struct slot *target = find_owned_slot(slot->group);
        if (target)
            evacuate_slot(slot, target, now);
    }
    if (has_work)
        group_wake_idle_carrier(slot->group);
    slot->sample.waits_for_owner = has_work;
    return has_work;
}

/* A thread that computes may keep its slot while nothing needs it, and another carrier is idle. */
static bool delays_other_work(struct slot *slot, const struct carrier *owner, nanos now) {
    return load_acquire(&owner->sched.kernel_call) ||
           has_due_work(slot, now + 2 * MAX_TICK_PERIOD) || !group_has_idle_carrier(slot->group);
}

static void inspect_slot(struct slot *slot, nanos now, struct findings *found) {
    struct slot_sample *sample = &slot->sample;
    struct carrier *owner = load_seq_cst(&slot->owner);
    if (!owner) {
        found->busy |= inspect_vacant_slot(slot, now);
        return;
    }
    sample->waits_for_owner = false;
    uint64_t switches = load_relaxed(&owner->sched.switches);
    unsigned drains = load_relaxed(&slot->queue.drains);
    bool moved = owner != sample->owner || switches != sample->switches;
    struct thread *thread = load_relaxed(&owner->current);
    found->busy |= moved || !load_seq_cst(&owner->sched.idle);
    found->backlog |= run_queue_length(&slot->queue) && drains == sample->drains;
    if (moved) {
        *sample = (struct slot_sample){.owner = owner, .switches = switches, .since = now};
        store_relaxed(&owner->sched.switches_left, 0);
    } else if (thread && delays_other_work(slot, owner, now)) {
        found->stuck = true;
        if (slots.group_count > 1 && !group_has_capacity(slot->group))
            export_queue(slot, now);
        handle_stuck_owner(slot, owner, thread, now);
    }
    sample->drains = drains;
    sample->kernel_calls = load_relaxed(&owner->sched.kernel_calls);
}

/* Of the pinned ones. One scan in a tick serves all groups. */
static unsigned count_cpu_bound_threads(const struct slot_group *group, nanos now) {
    static unsigned counts[MAX_GROUPS];
    static PER_ACTIVATION nanos counted_at;
    if (counted_at != now) {
        counted_at = now;
        __builtin_memset(counts, 0, sizeof counts);
        carriers_for_each(carrier)
            if (carrier_runs_program(carrier) && !carrier_holds_slot(carrier))
                counts[carrier_get_group(carrier)->index]++;
    }
    return counts[group->index];
}

/* Returns whether the group had extra slots. */
static bool adjust_extra_slots(struct slot_group *group, bool backlog, nanos now) {
    unsigned extra = group->open - group->parallelism;
    if (backlog) {
        group->backlog_seen_at = now;
        unsigned target =
            MIN(SLOTS_PER_CPU_BOUND_THREAD * count_cpu_bound_threads(group, now), MAX_EXTRA_SLOTS);
        if (extra < target && !group_has_idle_carrier(group)) {
            pool_set_extra_slots(group, extra + 1);
            pool_request(group);
        } else if (extra && !target) {
            pool_set_extra_slots(group, extra - 1);
        }
    } else if (extra && now - group->backlog_seen_at > EXTRA_SLOTS_TIMEOUT) {
        pool_set_extra_slots(group, 0);
    }
    return extra;
}

/* Each thread that waits for a descriptor in a closed group's poller then registers it anew. */
static void handle_closed_groups(void) {
    bool any_closed = false;
    groups_for_each(group)
        if (group->was_closed && exchange(&group->was_closed, false)) {
            any_closed = true;
            group_wake_idle_carrier(group); /* its sleepers have no slot */
        }
    if (!any_closed)
        return;
    struct batch woken = {};
    threads_for_each(thread)
        thread_unpark(thread, &woken);
    slot_submit(slots.groups->first, &woken, QUEUE_LAST);
    group_wake_idle_carrier(slots.groups);
}

static void request_poller_carrier(struct slot_group *group) {
    if (slot_follow(&group->first) && !group_has_idle_carrier(group))
        pool_request(group);
}

static struct findings inspect_group(struct slot_group *group, nanos now) {
    struct findings found = {};
    bool is_open = load_seq_cst(&group->open);
    group_for_each_slot(slot, group) {
        if (is_open)
            inspect_slot(slot, now, &found);
        else if (group != slots.groups)
            evacuate_slot(slot, slots.groups->first, NEVER);
    }
    balance_measure_saturation(group, found.busy, now);
    found.busy |= adjust_extra_slots(group, found.backlog, now);
    if (!found.busy && slots.group_count > 1)
        request_poller_carrier(group);
    return found;
}

static bool needs_tick(void) {
    groups_for_each(group) {
        if (load_seq_cst(&group->was_closed))
            return true;
        bool is_open = load_seq_cst(&group->open);
        group_for_each_slot(slot, group) {
            if (is_open) {
                if (!slot_is_unattended(slot))
                    return true;
                continue;
            }
            lock_wait_until_released(&slot->timer_lock);
            if (!run_queue_is_empty_synchronized(&slot->queue) || has_due_work(slot, NEVER - 1))
                return true;
        }
    }
    return false;
}

nanos compensation_run_tick(nanos now) {
    if (load_seq_cst(&monitor_is_idle))
        return NEVER;
    if (now < ticks.next)
        return ticks.next;
    handle_closed_groups();
    bool busy = false, saturated = false;
    bool urgent = surge_is_confirmed(now);
    uint64_t idle_bitmap = 0;
    groups_for_each(group) {
        struct findings found = inspect_group(group, now);
        busy |= found.busy;
        urgent |= found.stuck;
        if (slots.group_count == 1)
            break;
        bool has_capacity = group_has_capacity(group);
        idle_bitmap |= (uint64_t)(has_capacity && !found.backlog) << group->index;
        saturated |= !has_capacity && found.busy;
    }
    if (slots.group_count > 1)
        groups_publish_idle(idle_bitmap);
    /* For a saturated group, the tick is what connects it with the idle carriers of others. */
    nanos max_period = saturated && idle_bitmap ? 2 * MIN_TICK_PERIOD : MAX_TICK_PERIOD;
    ticks.period =
        urgent ? MIN_TICK_PERIOD : MIN(MAX(2 * ticks.period, MIN_TICK_PERIOD), max_period);
    ticks.next = now + ticks.period;
    if (busy)
        return ticks.next;

    store_seq_cst(&monitor_is_idle, true);
    if (needs_tick())
        store_seq_cst(&monitor_is_idle, false);
    else
        groups_for_each(group)
            request_poller_carrier(group);
    return load_seq_cst(&monitor_is_idle) ? NEVER : ticks.next;
}

void compensation_poll_unserved_groups(void) {
    groups_for_each(group) {
        struct slot *target = slot_follow(&group->first) ? find_owned_slot(group) : nullptr;
        if (!target || target->group == group)
            continue;
        struct batch woken = {};
        sched_callbacks.poll(carrier_self(), group->index, 0, &woken);
        slot_submit(group->first, &woken, QUEUE_LAST);
        group_for_each_slot(slot, group)
            evacuate_slot(slot, target, clock_now());
        group_wake_idle_carrier(group);
    }
}
