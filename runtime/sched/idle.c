#include "runtime/sched/idle.h"

#include "runtime/sched/balance.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/monitor_request.h"

constexpr nanos POLL_INTERVAL = 200 * MICROSECOND; /* of a busy carrier */
constexpr nanos SPIN_SCAN_INTERVAL =
    2 * MICROSECOND; /* how long a queue must stay non-empty, at first */

constexpr nanos LONG_TURN = 8 * MICROSECOND;

static void enqueue_polled(struct carrier *self, const struct batch *woken) {
    struct run_queue *queue = &self->sched.slot->queue;
    slot_submit(self->sched.slot, woken, QUEUE_LAST);
    if (woken->first)
        self->sched.slot->poll_after_pops =
            load_relaxed(&queue->pops) + run_queue_fresh_length(queue);
}

/* Returns whether the group's poller was notified. */
static bool take_group_events(struct carrier *self) {
    struct batch woken = {};
    self->sched.polled_at = self->sched.now;
    bool notified = sched_callbacks.poll(self, carrier_get_group(self)->index, 0, &woken);
    enqueue_polled(self, &woken);
    return notified;
}

static void take_group_events_while_busy(struct carrier *self) {
    if (take_group_events(self))
        group_wake_idle_carrier(carrier_get_group(self)); /* it was meant for a sleeper */
}

static bool take_slot_events(struct carrier *self) {
    struct batch woken = {};
    sched_callbacks.poll_slot(self, &woken);
    enqueue_polled(self, &woken);
    return woken.first;
}

bool sched_refill_from_slot_poller(struct carrier *self) {
    if (!take_slot_events(self))
        return false;
    self->sched.now = clock_now();
    if (self->sched.now - self->sched.polled_at >= POLL_INTERVAL)
        take_group_events_while_busy(self);
    return true;
}

void sched_collect_ready_threads(struct carrier *self) {
    if (run_queue_has_cohort(&self->sched.slot->queue) &&
        self->sched.now - self->sched.slot->cohort_began > MAX_COHORT_DELAY)
        run_queue_release_cohort(&self->sched.slot->queue);
    struct batch woken = {};
    slot_expire_timers(self->sched.slot, self->sched.now, &woken);
    slot_submit(self->sched.slot, &woken, QUEUE_LAST);
    /* More threads would only wait behind the last batch, and leave the cache meanwhile. */
    struct run_queue *queue = &self->sched.slot->queue;
    unsigned ahead = run_queue_fresh_length(queue);
    if (self->sched.now - self->sched.polled_at < POLL_INTERVAL ||
        (ahead && (int)(load_relaxed(&queue->pops) - self->sched.slot->poll_after_pops) < 0))
        return;
    /* Descriptors get as many turns in a round as all other work has. */
    for (unsigned taken = 0, before = -1U; taken <= ahead && before != run_queue_length(queue);
         taken += POLL_BATCH) {
        before = run_queue_length(queue);
        take_slot_events(self);
        take_group_events_while_busy(self);
    }
}

static void spin_for(struct carrier *self, nanos timeout) {
    for (nanos end = self->sched.now + timeout; (self->sched.now = clock_now()) < end;)
        machine_pause();
}

/* The earliest timer that no other sleeper will wake for. */
static nanos find_next_deadline(const struct carrier *self) {
    struct slot_group *group = carrier_get_group(self);
    nanos deadline = NEVER;
    group_for_each_slot(slot, group) {
        lock_wait_until_released(&slot->timer_lock); /* as in run_queue_is_empty_synchronized */
        nanos next = wheel_get_next_deadline(&slot->timers);
        if (next >= deadline)
            continue;
        struct carrier *owner = load_relaxed(&slot->owner);
        if (!owner || owner == self || load_seq_cst(&owner->sched.sleep_until) > next)
            deadline = next;
    }
    return deadline;
}

static void expire_all_timers(struct carrier *self) {
    struct slot_group *group = carrier_get_group(self);
    struct batch woken = {};
    group_for_each_slot(slot, group)
        slot_expire_timers(slot, self->sched.now, &woken);
    slot_submit(self->sched.slot, &woken, QUEUE_LAST);
}

static bool has_work(const struct carrier *self) {
    return run_queue_length(&self->sched.slot->queue);
}

static bool work_needs_carrier(const struct slot_group *group) {
    group_for_each_slot(slot, group)
        if (!run_queue_is_empty_synchronized(&slot->queue) &&
            (!load_seq_cst(&group->watcher) || slot_is_unattended(slot)))
            return true;
    return false;
}

/* Whether an unattended slot has a timer that no idle carrier will wake for. */
static bool timer_needs_carrier(const struct slot_group *group) {
    nanos due = NEVER, earliest_wake_up = NEVER;
    group_for_each_slot(slot, group) {
        struct carrier *owner = load_seq_cst(&slot->owner);
        if (owner)
            earliest_wake_up = MIN(earliest_wake_up, load_seq_cst(&owner->sched.sleep_until));
        if (slot_is_unattended(slot))
            due = MIN(due, wheel_get_next_deadline(&slot->timers));
    }
    return due < earliest_wake_up && !load_seq_cst(&group->watcher);
}

/* Returns whether it was woken to scan the other slots. */
static bool sleep_in_poller(struct carrier *self) {
    struct slot_group *group = carrier_get_group(self);
    bool notified = true;
    struct batch woken = {};
    fetch_add(&group->sleepers, 1);
    if (!work_needs_carrier(group) && carrier_holds_slot(self)) {
        nanos deadline = find_next_deadline(self);
        store_seq_cst(&self->sched.sleep_until, deadline);
        notified = sched_callbacks.poll(
            self, group->index, deadline == NEVER ? NEVER : MAX(deadline - self->sched.now, 0),
            &woken);
        store_relaxed(&self->sched.sleep_until, NEVER);
        self->sched.polled_at = self->sched.now = clock_now();
    }
    fetch_add(&group->sleepers, -1);
    if (woken.first)
        store_seq_cst(&self->sched.idle, false); /* or another would steal them all */
    enqueue_polled(self, &woken);
    return notified;
}

/* A queue that often drains may still wait for long turns, which two distant scans cannot show. */
static bool steal_if_turn_lasts(struct carrier *self) {
    struct slot_scan scan = balance_scan_slots(self);
    if (!scan.longest)
        return false;
    spin_for(self, LONG_TURN);
    return load_relaxed(&scan.longest->queue.pops) == scan.pops &&
           balance_steal_if_stalled(self, &scan);
}

/* One round of watching. Returns false when there is nothing left to watch. */
static bool watch_slots(struct carrier *self) {
    struct slot *slot = self->sched.slot;
    struct slot_scan before = balance_scan_slots(self);
    if (before.longest && slot_is_unattended(before.longest)) {
        balance_steal_if_stalled(self, &before);
        return true;
    }
    if (!slot->scan_interval) {
        for (nanos end = self->sched.now + MIN_STEAL_BENEFIT;
             self->sched.now < end && !has_work(self);) {
            struct slot_scan scan = balance_scan_slots(self);
            spin_for(self, SPIN_SCAN_INTERVAL);
            if (balance_steal_if_stalled(self, &scan))
                return true;
        }
    } else {
        carrier_sleep(self, MIN(self->sched.now + slot->scan_interval, find_next_deadline(self)));
        self->sched.now = clock_now();
        if (balance_steal_if_stalled(self, &before) || steal_if_turn_lasts(self))
            return true;
    }
    balance_increase_scan_interval(slot);
    struct slot_scan after = balance_scan_slots(self);
    if (after.longest || after.activity != before.activity)
        return true;
    slot->scan_interval = 0;
    return false;
}

static void wait_for_work(struct carrier *self) {
    struct slot_group *group = carrier_get_group(self);
    nanos idle_since = self->sched.now;
    bool watching = false;
    for (bool notified = false; carrier_holds_slot(self);) {
        expire_all_timers(self);
        if (has_work(self))
            break;
        store_seq_cst(&self->sched.idle, true);
        struct slot_scan scan = balance_scan_slots(self);
        if (scan.longest && slot_is_unattended(scan.longest) &&
            balance_steal_if_stalled(self, &scan))
            break;
        if (!watching && (notified || scan.longest))
            watching = compare_exchange(&group->watcher, nullptr, self);
        if (!watching) {
            notified = sleep_in_poller(self);
            continue;
        }
        /* Descriptors come before another slot's threads, whose data is in another cache. */
        if (self->sched.now - self->sched.polled_at >= MIN_STEAL_BENEFIT)
            take_group_events(self);
        if (!has_work(self) && !watch_slots(self)) {
            store_seq_cst(&group->watcher, nullptr);
            watching = notified = false;
        }
    }
    store_seq_cst(&self->sched.idle, false);
    balance_record_idle_time(self->sched.slot, self->sched.now - idle_since);
    if (watching)
        store_seq_cst(&group->watcher, nullptr);
}

struct thread *idle_find_work(struct carrier *self) {
    struct slot_group *group = carrier_get_group(self);
    struct thread *thread = nullptr;
    self->sched.now = clock_now();
    balance_evaluate_steal(self);
    while (!thread && carrier_holds_slot(self)) {
        wait_for_work(self);
        if (carrier_holds_slot(self))
            thread = run_queue_pop(&self->sched.slot->queue);
    }
    monitor_resume_ticking();
    /* We may have been the watcher, or have consumed a notification for more than we took. */
    if (!thread || work_needs_carrier(group) || timer_needs_carrier(group))
        group_wake_idle_carrier(group);
    return thread;
}
