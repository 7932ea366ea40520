#include "runtime/sched/balance.h"

constexpr nanos MIN_STEAL_BENEFIT_PER_THREAD =
    3 * MICROSECOND; /* for each thread, when many are stolen */
constexpr nanos MIN_SCAN_INTERVAL = 20 * MICROSECOND;
constexpr nanos MAX_SCAN_INTERVAL = 640 * MICROSECOND;
constexpr int MAX_STEAL_COUNT = 64;
constexpr nanos CONTENTION_WINDOW = 100 * MICROSECOND;
constexpr nanos CONTENTION_INTERVAL = 3 * MICROSECOND; /* between interactions, on average */
constexpr nanos MIN_BACKOFF = MILLISECOND;
constexpr nanos MAX_BACKOFF = 16 * MILLISECOND;

constexpr nanos EXPORT_INTERVAL = MILLISECOND;

/* Upper bounds for a poll that does not block. */
constexpr nanos POLL_COST = 4 * MICROSECOND;
constexpr nanos POLL_COST_PER_EVENT = MICROSECOND;
constexpr nanos SATURATION_WINDOW = 20 * MILLISECOND;
constexpr unsigned TURNS_PER_WAIT = 16; /* of a saturated group, at least */

static bool steal_threads(struct carrier *self, struct slot *victim, unsigned count) {
    if (!run_queue_steal(&self->sched.slot->queue, &victim->queue, MIN(count, MAX_STEAL_COUNT)))
        return false;
    add_single_writer(&self->sched.steals, 1);
    return true;
}

static void start_backoff(struct slot *slot, nanos now) {
    bool again = now - slot->backoff_until < MAX_BACKOFF;
    slot->backoff = again ? MIN(2 * slot->backoff, MAX_BACKOFF) : MIN_BACKOFF;
    slot->backoff_until = now + slot->backoff;
    slot->scan_interval = MAX_SCAN_INTERVAL;
}

void balance_back_off_if_contended(struct carrier *self) {
    struct slot *slot = self->sched.slot;
    struct slot *other = self->sched.contended_slot;
    nanos window = self->sched.now - slot->contention_window_start;
    if (window < CONTENTION_WINDOW)
        return;
    bool contended = self->sched.contention_count * CONTENTION_INTERVAL > window && other &&
                     other->index < slot->index && load_relaxed(&other->group->open);
    self->sched.contention_count = 0;
    slot->contention_window_start = self->sched.now;
    if (!contended)
        return;
    start_backoff(slot, self->sched.now);
    if (other->group == slot->group)
        run_queue_steal(&other->queue, &slot->queue, -1U);
    else
        balance_transfer(other, slot, -1U);
}

static bool is_backing_off(const struct carrier *self) {
    return self->sched.now < self->sched.slot->backoff_until;
}

void balance_equalize_queues(struct carrier *self) {
    if (is_backing_off(self))
        return;
    unsigned own = run_queue_length(&self->sched.slot->queue);
    group_for_each_slot(other, carrier_get_group(self)) {
        unsigned length = run_queue_length(&other->queue);
        if (length >= own + 2 && steal_threads(self, other, (length - own) / 2))
            return;
    }
}

struct slot_scan balance_scan_slots(const struct carrier *self) {
    struct slot_scan scan = {};
    unsigned best = 0;
    group_for_each_slot(slot, carrier_get_group(self)) {
        if (slot == self->sched.slot)
            continue;
        unsigned pops = load_relaxed(&slot->queue.pops);
        scan.activity += pops;
        unsigned length = run_queue_length(&slot->queue);
        if (length && slot_is_unattended(slot))
            length = -1U;
        if (length > best) {
            best = length;
            scan.longest = slot;
            scan.pops = pops;
            scan.drains = load_relaxed(&slot->queue.drains);
        }
    }
    return scan;
}

bool balance_steal_if_stalled(struct carrier *self, const struct slot_scan *scan) {
    struct slot *victim = scan->longest;
    if (!victim)
        return false;
    unsigned length = run_queue_length(&victim->queue);
    if (slot_is_unattended(victim))
        return steal_threads(self, victim, length);
    if (is_backing_off(self))
        return false;
    if (load_relaxed(&victim->queue.drains) != scan->drains ||
        !steal_threads(self, victim, (length + 1) / 2))
        return false;
    self->sched.slot->stole_at = self->sched.now;
    self->sched.slot->victim = victim;
    self->sched.slot->victim_pops = scan->pops;
    self->sched.slot->stolen_count = run_queue_length(&self->sched.slot->queue);
    return true;
}

void balance_increase_scan_interval(struct slot *slot) {
    slot->scan_interval = MIN(MAX(2 * slot->scan_interval, MIN_SCAN_INTERVAL), MAX_SCAN_INTERVAL);
}

/*
 * However short a stolen thread's run, the steal was profitable if the victim's thread is still
 * running: the stolen one would have waited for it. The thief is idle, so it can spin to find out.
 */
static bool victim_stays_busy(struct carrier *self) {
    const struct slot *slot = self->sched.slot;
    for (; load_relaxed(&slot->victim->queue.pops) == slot->victim_pops &&
           !slot_is_unattended(slot->victim) && !run_queue_length(&slot->queue);
         self->sched.now = clock_now()) {
        if (self->sched.now - slot->stole_at >= MIN_STEAL_BENEFIT)
            return true;
        machine_pause();
    }
    return false;
}

void balance_evaluate_steal(struct carrier *self) {
    struct slot *slot = self->sched.slot;
    nanos now = self->sched.now;
    if (!slot->stole_at)
        return;
    bool was_profitable =
        now - slot->stole_at >=
            MAX(MIN_STEAL_BENEFIT, slot->stolen_count * MIN_STEAL_BENEFIT_PER_THREAD) ||
        (slot->stolen_count == 1 && victim_stays_busy(self));
    if (!was_profitable && slot->scan_interval == MAX_SCAN_INTERVAL)
        start_backoff(slot, now);
    if (was_profitable)
        slot->scan_interval = 0;
    else
        balance_increase_scan_interval(slot);
    slot->stole_at = 0;
}

void balance_record_idle_time(struct slot *slot, nanos duration) {
    if (duration > MIN_STEAL_BENEFIT)
        slot->export_at = 0; /* it is not overloaded */
    if (duration > POLL_COST + run_queue_length(&slot->queue) * POLL_COST_PER_EVENT)
        add_single_writer(&slot->wait_count, 1);
}

void balance_measure_saturation(struct slot_group *group, bool is_busy, nanos now) {
    if (is_busy && now - group->load_measured_at < SATURATION_WINDOW)
        return;
    group->load_measured_at = now;
    /* The lower threshold for staying saturated keeps descriptors from moving back and forth. */
    unsigned min_turns_per_wait = group->is_saturated ? TURNS_PER_WAIT / 4 : TURNS_PER_WAIT;
    unsigned turn_count = 0, wait_count = 0, working_count = 0;
    group_for_each_slot(slot, group) {
        unsigned pops = load_relaxed(&slot->queue.pops) - slot->measured_pops;
        unsigned waits = load_relaxed(&slot->wait_count) - slot->measured_wait_count;
        slot->measured_pops += pops;
        slot->measured_wait_count += waits;
        turn_count += pops;
        wait_count += waits;
        working_count += pops || !slot_is_unattended(slot);
    }
    bool is_saturated = is_busy && working_count >= MAX(group->parallelism, 2U) &&
                        turn_count > min_turns_per_wait * wait_count;
    if (is_saturated != group->is_saturated)
        store_relaxed(&group->is_saturated, is_saturated);
}

void balance_transfer(struct slot *target, struct slot *source, unsigned max_count) {
    struct batch moved = run_queue_take_oldest(&source->queue, max_count);
    if (!moved.first)
        return;
    for (struct thread *thread = moved.first; thread; thread = thread->sched.next)
        thread->sched.group_index = target->group->index;
    run_queue_push(&target->queue, &moved, QUEUE_LAST);
    group_wake_idle_carrier(target->group);
}

/* While every group is busy, each call compares with the next one, for fairness among queues. */
static void export_to_shorter_queue(struct slot *slot, unsigned length) {
    unsigned index = (slot->group->index + ++slot->probe_count) % slots_get_group_count();
    struct slot *other = slot_follow(&slots.groups[index].first);
    if (!other || !load_relaxed(&other->owner))
        return;
    unsigned other_length = run_queue_length(&other->queue);
    if (length > 2 * other_length + POLL_BATCH)
        balance_transfer(other, slot, MIN((length - other_length) / 2, MAX_STEAL_COUNT));
}

void balance_export_surplus(struct carrier *self) {
    struct slot *slot = self->sched.slot;
    if (likely(slots.group_count == 1) || self->sched.now < slot->export_at)
        return;
    bool was_busy = slot->export_at;
    unsigned length = run_queue_length(&slot->queue);
    if (was_busy && length < 2)
        return;
    slot->export_at = self->sched.now + EXPORT_INTERVAL;
    if (!was_busy || group_has_capacity(slot->group))
        return;
    group_record_location(slot->group);
    struct slot *target = group_find_idle_slot(slot->group, true);
    if (target)
        balance_transfer(target, slot, MIN(length / 2, MAX_STEAL_COUNT));
    else if (length > POLL_BATCH)
        export_to_shorter_queue(slot, length);
}

struct slot *balance_select_slot(struct slot *default_slot, struct thread *thread) {
    struct slot_group *group = &slots.groups[thread->sched.group_index];
    struct slot *slot = default_slot->group == group ? default_slot : group->first;
    if (group_has_capacity(group))
        return slot;
    slot = group_find_idle_slot(group, false)
               ?: load_relaxed(&group->open) ? slot
                                             : slots.groups->first;
    thread->sched.group_index = slot->group->index;
    return slot;
}
