/*
 * balance.h: when threads move from one slot to another.
 *
 * A move costs cache misses, and threads that interact every microsecond run many times faster on
 * one CPU than on two. So a slot records the outcome of its steals. Unprofitable ones lengthen its
 * scan interval, and finally make it *back off*: for a while it takes nothing from a busy slot.
 *
 * Idle carriers steal only within their group. A group with no idle carrier *exports* threads to
 * one that has, at most once a millisecond for each slot, and their descriptors follow them.
 *
 * Only a slot's owner calls the functions that take `self`. They take no lock but the queues'.
 */
#pragma once

#include "runtime/sched/group.h"

/* Stolen work that lasts this long is worth its move. */
constexpr nanos MIN_STEAL_BENEFIT = 25 * MICROSECOND;

/* What an idle carrier has seen of the group's other slots. */
struct slot_scan {
    struct slot *longest;  /* nullptr if every queue was empty */
    unsigned drains, pops; /* of that queue */
    unsigned activity;     /* changes whenever a busy slot switches */
};

struct slot_scan balance_scan_slots(const struct carrier *self);

/* Steals from the longest queue if it is unattended, or has not been empty since the scan. */
bool balance_steal_if_stalled(struct carrier *self, const struct slot_scan *scan);

/* For a carrier whose queue has become empty. */
void balance_evaluate_steal(struct carrier *self);
void balance_increase_scan_interval(struct slot *slot);

/* For a carrier that has found work after `duration`. */
void balance_record_idle_time(struct slot *slot, nanos duration);

/* The monitor's, at each tick: sets `is_saturated` if none of the group's carriers often waits. */
void balance_measure_saturation(struct slot_group *group, bool is_busy, nanos now);

/* For a busy carrier: gives its threads to the slot whose threads they contend with, if any. */
void balance_back_off_if_contended(struct carrier *self);

/* For a busy carrier: takes its share from a slot of its group with a much longer queue. */
void balance_equalize_queues(struct carrier *self);

/* For a busy carrier: exports part of its queue, if it and its group have been busy for long. */
void balance_export_surplus(struct carrier *self);

/* Moves up to `max_count` threads to a slot of any group, and wakes an idle carrier there. */
void balance_transfer(struct slot *target, struct slot *source, unsigned max_count);

/* Where a carrier that will not run a thread soon itself should queue it. */
struct slot *balance_select_slot(struct slot *default_slot, struct thread *thread);
