/*
 * poller.h: an edge-triggered epoll set for each group of slots. The group's idle carriers sleep
 * in it, and its busy ones poll it.
 *
 * The kernel wakes one sleeper for each event, so there is no poller thread and no role to hand
 * over. An event may be stale or spurious, but no change of readiness goes unreported.
 *
 * Only the first group has a set from the start. The others get theirs as the program opens
 * sockets. Until then their sleepers wait on a futex, and their threads use another group's set.
 *
 * While a group is saturated, busy sockets move to a set of their thread's slot, so that they and
 * their threads stay in one cache. Only that slot's owner polls it, unless it is *exposed*: a
 * one-shot member of the group's set. Whoever receives that event takes the slot's events too.
 *
 * Invariant
 *   While a carrier sleeps in a group's set, each of its slots' sets is exposed or is about to be.
 *
 * Ordering
 *   A sleeper counts itself and then reads `is_exposed`. A receiver clears that and then reads the
 *   count. One of them exposes the set again.
 *
 *   A notifier publishes its work and then sets NOTIFIED. The carrier that receives the event
 *   clears that and then scans for work, which covers any notification that was merged with it.
 */
#pragma once

#include "runtime/sched/carrier.h"

/* Called on whichever carrier finds the event. Its `now` is still from before the poll. */
typedef void poller_callback(int fd, uint32_t generation, uint32_t events, struct batch *woken);

/* Called first for a whole batch, at each depth in turn, so that its cache misses overlap. */
constexpr int PREFETCH_DEPTHS = 2;
typedef void poller_prefetch(int fd, int depth);

/* Only while there is one kernel thread. */
[[nodiscard]] bool poller_start(poller_callback *on_ready, poller_prefetch *prefetch);

/*
 * Opens more sets, if the groups and the program's descriptors are many enough. That takes the
 * lowest free number for an instant, so call it only just before a call that allocates one itself.
 */
void pollers_grow(void);

/* The index of the set for a descriptor that this thread waits on, and that is in `current`. */
unsigned poller_select(const struct thread *thread, unsigned current, bool may_change_slot);
/* False once its group has been closed. Every thread is then woken, to register elsewhere. */
bool poller_is_served(unsigned index);

/* An EPOLL_CTL_ operation. Adding or changing reports whatever is ready already.
 * Its events carry `generation`. */
long poller_control(unsigned index, int operation, int fd, uint32_t generation, uint32_t events);

/* Waits for at most `timeout`, and adds the threads that it wakes. True if it was notified. */
bool poller_poll(struct carrier *self, unsigned index, nanos timeout, struct batch *woken);

/* Polls the set of the carrier's slot, unless the group's would report it. */
void poller_poll_slot(struct carrier *self, struct batch *woken);

/* Ends one poller_poll, now or to come. Notifications merge until one has been received. */
void poller_notify(unsigned index);
