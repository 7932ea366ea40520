/*
 * binding.h: gives a thread a kernel thread of its own, its *dedicated carrier*.
 *
 * A thread that only needs a parent for its children, or main when it needs the leader, migrates to
 * it for that call. A *bound* thread runs nowhere else, and does its I/O in the kernel, for
 * life. A dedicated carrier exits with its thread, or sooner if nothing holds it.
 *
 * Ownership
 *   A thread's `dedicated_carrier`, `carrier_holds` and `binding` are written under its lock. Only
 *   the monitor creates a dedicated carrier for a live thread, so concurrent requests share one.
 *
 * Ordering
 *   A binder writes `binding` and then sets WORK_MIGRATE. Until the thread has served that, it is
 *   bound but not in place, and may still run in the pool.
 */
#pragma once

#include "runtime/sched/scheduler.h"

/* What keeps a dedicated carrier running. */
enum carrier_hold : uint8_t {
    HOLD_FOR_LIFE = 1,
    HOLD_FOR_MIGRATION = 2, /* its thread is on the way to it */
    HOLD_FOR_CHILDREN = 4,  /* it drops this one itself, once it is idle and has no child process */
    HOLD_FOR_FALLBACK = 8,
};

/* These five return the dedicated carrier's kernel id, -ESRCH, or -EAGAIN if no task can be had. */
long binding_hold_carrier(int id, enum carrier_hold hold);
/* Runs on it until the next park or yield. Unlike the next three, this does not keep it for life.
 */
long binding_borrow_dedicated(struct thread *self);
long binding_assign_carrier(int id);
long binding_run_on_dedicated(struct thread *self);
/* `reason` must be a constant. The thread moves at once if it is the caller, and else soon. */
long bind_thread(int id, enum binding binding, const char *reason);

/* Whether the calling kernel thread is the parent of a process. */
bool carrier_has_children(void);

/* If that was the last hold, this returns once the carrier has exited. */
void binding_release_carrier(int id, enum carrier_hold hold);

/* For a new child of a BOUND_HERITABLE thread. Returns 0, or the error of clone. */
[[nodiscard]] long binding_inherit(struct thread *child, struct thread *parent);

/* At the end of a fallback: what is left of its call blocks in the kernel, as a bound thread's. */
void thread_become_kernel_thread(struct thread *self);

/* Takes its dedicated carrier from a thread that has exited. */
struct carrier *binding_detach_carrier(struct thread *thread);

/* Serves WORK_MIGRATE. */
void binding_complete(struct thread *self);

/* The thread whose dedicated carrier has this kernel id, or 0. */
int binding_find_owner_id(int tid);
/* Whether that id is a pool carrier's or the monitor's. */
bool is_carrier_id(int tid);

/* A kernel task in the same state as the thread. Every unbound thread is in the monitor's. */
int thread_get_proxy_tid(int id);
