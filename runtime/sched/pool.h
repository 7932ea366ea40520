/*
 * pool.h: assigns carriers to the open slots of each group, and keeps spare carriers.
 *
 * A slot stays vacant until there is a use for it. Then one carrier is requested: a spare is
 * woken, or the monitor starts one. It takes a vacant slot, and requests the next if work is left.
 * Each group has its own lock, request and spares, so groups grow independently.
 */
#pragma once

#include "runtime/sched/slot.h"

/* Anyone may read these. */
extern struct pool_counts {
    unsigned parallelism; /* slots that are always open */
    unsigned open;        /* those, and the monitor's extra ones */
    unsigned carriers;
} pool;

unsigned pool_count_spares(void);

/* `work` is what a new carrier does. Returns the first slot, or nullptr if there is no memory. */
struct slot *pool_start(void (*work)(struct carrier *), unsigned parallelism, unsigned group_size);

/* Closing a slot takes it from its owner. */
void pool_set_parallelism(unsigned parallelism);
void pool_set_extra_slots(struct slot_group *group, unsigned extra);

/* Creates it if necessary. nullptr if there is no memory. */
struct slot *pool_get_first_slot(struct slot_group *group);

/* Requests a carrier for a vacant slot, unless one is on its way or the settings forbid it. */
void pool_request(struct slot_group *group);

/* The monitor's: starts a carrier for each request that no spare could serve. False on failure. */
[[nodiscard]] bool pool_grow(void);

/* For a new carrier: serves two other groups' requests, so that growth takes logarithmic time. */
void pool_help_grow(void);

/* The monitor's: has `count` more carriers each run one of the group's queued threads, pinned. */
void pool_surge(struct slot_group *group, unsigned count);

/* Takes the slot from `owner`. False if it had lost it already. */
bool pool_release_slot(struct slot *slot, struct carrier *owner);
/* Takes the carrier's last slot back, if it is still vacant. */
bool pool_reclaim(struct carrier *self);

enum assignment : uint8_t { ASSIGNED_SLOT, ASSIGNED_SURGE, ASSIGNED_RETIREMENT };

/* For a carrier with neither slot nor thread. */
enum assignment pool_wait_for_assignment(struct carrier *self, bool is_new);

/* Makes every carrier retire as soon as it has no thread. */
void pool_close(void);
