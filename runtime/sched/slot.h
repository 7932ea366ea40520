/*
 * slot.h: the right to run new work, with its queue and timers, and the groups that slots form.
 *
 * Ownership is advisory: queue and timers have locks, and anyone may use them. So the monitor can
 * take a slot from a stuck carrier without its cooperation. That carrier continues with the one
 * thread that it has, as a plain kernel thread would, and notices at its next switch.
 *
 * A group is a few slots that share a poller, spares and idle carriers. Parking, waking, pinning,
 * timers and stealing involve one group only, so their cost does not grow with the machine.
 * Threads cross between groups only by balance.h. Slots are created on demand, and never freed.
 */
#pragma once

#include "runtime/base/trace_point.h"
#include "runtime/sched/carrier.h"
#include "runtime/sched/cohort.h"
#include "runtime/sched/run_queue.h"

struct slot {
    struct run_queue queue;
    struct carrier *owner; /* nullptr while vacant; written under the group's lock */
    struct slot_group *group;
    struct slot *next; /* in its group */
    unsigned index;    /* in order of creation, among all slots */
    unsigned rank;     /* in its group; it is open while this is below the group's `open` */

    /* The owner's state for polling and balancing. */
    alignas(CACHE_LINE) unsigned poll_after_pops; /* when all that the last poll found has run */
    unsigned stolen_count, victim_pops, probe_count;
    struct slot *victim;
    nanos scan_interval, stole_at, export_at;
    unsigned wait_count; /* how often the owner has been idle for longer than a poll takes */
    nanos contention_window_start, backoff, backoff_until;

    /* The owner's state for cohorts. */
    struct cohort_tuner cohort_tuner;
    nanos cohort_began;
    unsigned epoch_requests;
    int epoch_carrier_id; /* whose CPU clock the next field has read */
    struct epoch_cost epoch_start;

    /* The monitor's last sample. */
    alignas(CACHE_LINE) struct slot_sample {
        struct carrier *owner;
        uint64_t switches;
        unsigned kernel_calls, drains;
        nanos since, cpu;
        bool waits_for_owner;
    } sample;
    unsigned measured_pops, measured_wait_count;

    alignas(CACHE_LINE) struct lock timer_lock;
    struct timer_wheel timers;
};

enum carrier_request : uint8_t { NOT_REQUESTED, CARRIER_COMING, CARRIER_NEEDED };

struct slot_group {
    /* Rarely written, under `lock`. */
    alignas(CACHE_LINE) struct slot *first; /* nullptr until the group is first used */
    unsigned index;
    unsigned parallelism; /* its share of the process's */
    unsigned open;        /* that many slots, and the monitor's extra ones */
    bool was_closed;      /* since the monitor's last tick */
    bool is_saturated;    /* its carriers are seldom idle; only the monitor writes it */

    /* Its idle carriers: see group.h. */
    alignas(CACHE_LINE) struct carrier *watcher;
    unsigned sleepers;
    unsigned vacant;   /* open slots with no owner, created or not; written under `lock` */
    unsigned location; /* the NUMA node and CPU where one of its carriers recently ran */

    /* The pool's. */
    alignas(CACHE_LINE) struct lock lock;
    enum carrier_request request;
    unsigned spare_count;
    unsigned surge_count; /* carriers that may each take one thread without a slot */
    struct list spares;   /* the newest is woken first, so that the others can retire */

    /* The monitor's. */
    nanos backlog_seen_at;
    nanos load_measured_at;
};

/* One bit each in a uint64_t. Beyond that, groups grow instead. */
constexpr unsigned MAX_GROUPS = 64;
/* Slots in a group. An idle carrier scans all of one. */
constexpr unsigned DEFAULT_GROUP_SIZE = 4;

extern struct slots {
    struct slot_group *groups;
    unsigned group_count; /* those that have ever been open; a closed one may still get work */
    unsigned count;       /* slots that have been created */
} slots;

#define groups_for_each(each)                                                            \
    for (struct slot_group *each = slots.groups, *end_ = each + slots_get_group_count(); \
         each < end_; each++)

#define group_for_each_slot(each, group) \
    for (struct slot *each = slot_follow(&(group)->first); each; each = slot_follow(&each->next))

/* These are no scheduling points in test builds: both only grow, and what is new is empty. */
static inline unsigned slots_get_group_count(void) {
    return __atomic_load_n(&slots.group_count, __ATOMIC_ACQUIRE);
}
static inline struct slot *slot_follow(struct slot *const *link) {
    return __atomic_load_n(link, __ATOMIC_ACQUIRE);
}

[[nodiscard]] bool slots_start(void);

/* Appends a slot. The caller holds the group's lock. nullptr if there is no memory. */
struct slot *slot_create(struct slot_group *group);

static inline bool carrier_holds_slot(const struct carrier *carrier) {
    return load_relaxed(&carrier->sched.slot->owner) == carrier;
}

static inline struct slot_group *carrier_get_group(const struct carrier *carrier) {
    return carrier->sched.slot->group;
}

static inline bool slot_is_unattended(const struct slot *slot) {
    struct carrier *owner = load_seq_cst(&slot->owner);
    return !owner || load_seq_cst(&owner->sched.idle);
}

/* Queues threads that have just become runnable. It wakes no carrier. */
static inline void slot_submit(struct slot *slot, const struct batch *threads,
                               enum queue_position position) {
    for (struct thread *thread = threads->first; thread; thread = thread->sched.next)
        trace_event(submit, thread->id, slot->index);
    if (threads->first)
        run_queue_push(&slot->queue, threads, position);
}

void slot_arm_timer(struct slot *slot, struct thread *thread, nanos deadline);
void slot_cancel_timer(struct slot *slot, struct thread *thread);
/* With NEVER for `now`, wakes every thread that has a timer here, to arm it elsewhere. */
void slot_expire_timers(struct slot *slot, nanos now, struct batch *woken);
