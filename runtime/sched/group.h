/*
 * group.h: how work finds an idle carrier, in its own group or in another.
 *
 * Waking a CPU costs hundreds of switches, and most wakers are about to park. So a waker queues
 * the thread on its own slot and wakes nobody, as long as one idle carrier of the group is the
 * *watcher*: it sleeps briefly, and steals from any queue that has stayed non-empty between two
 * scans. The group's other idle carriers are *sleepers*, in its poller.
 *
 * Invariant
 *   While a thread is queued, either its slot's owner is awake and the group has a watcher, or a
 *   carrier has been woken, or the group has no idle carrier.
 *
 * Ordering
 *   A pusher fills a queue and then reads `watcher` and `sleepers`. An idle carrier changes those
 *   and then reads the queues, with run_queue_is_empty_synchronized. One of them sees the other.
 *
 * A bitmap names the groups that could take more work. It is only a hint, so progress never
 * depends on it. The monitor refreshes it at each tick: idle carriers write no shared line.
 */
#pragma once

#include "runtime/sched/pool.h"

/* The group has work, or a timer, that no awake carrier will get to. */
void group_wake_idle_carrier(struct slot_group *group);

static inline bool group_has_idle_carrier(const struct slot_group *group) {
    return load_seq_cst(&group->sleepers) || load_seq_cst(&group->watcher);
}

/* There is work on the caller's slot, which it will get to unless its thread keeps running. */
static inline void group_offer_work(struct slot_group *group) {
    if (unlikely(!load_seq_cst(&group->watcher)) &&
        (load_seq_cst(&group->sleepers) || load_seq_cst(&group->vacant)))
        group_wake_idle_carrier(group);
}

static inline bool group_has_capacity(const struct slot_group *group) {
    return group_has_idle_carrier(group) || load_seq_cst(&group->vacant);
}

/* The monitor's. */
void groups_publish_idle(uint64_t bitmap);

/*
 * A slot of another group that has capacity, as near to the caller's CPU as a few candidates
 * allow, or nullptr. With `claim`, that group is not returned again before the next tick.
 */
struct slot *group_find_idle_slot(const struct slot_group *origin, bool claim);

/* For one of the group's carriers. */
void group_record_location(struct slot_group *group);
