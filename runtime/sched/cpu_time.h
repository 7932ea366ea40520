/*
 * cpu_time.h: how much CPU each thread has used, and the faults and blocks that go with it.
 *
 * Asking the kernel would cost more than a switch. So the time between two readings is charged
 * to the thread that ends it, which is exact for long intervals and a fair sample of short ones.
 * The kernel's counts go only with long ones. A thread whose clock has once been read is *metered*:
 * it is measured at every switch, and so are its counts once it has asked for those.
 */
#pragma once

#include "runtime/sched/carrier.h"

/* Gives main all that the leader has used so far. */
void cpu_time_adopt(struct carrier *leader, struct thread *main);

/* Starts an interval at carrier->now. */
void cpu_time_mark(struct carrier *self, bool exactly);
/* Charges the interval to the mounted thread, and starts the next. Sets carrier->now. */
void cpu_time_charge(struct carrier *self, struct thread *thread);
/*
 * For a thread that offered its carrier and keeps it. Its interval continues, because to read a CPU
 * clock lets the kernel preempt the carrier sooner than it would a kernel thread.
 */
void cpu_time_continue_interval(struct carrier *self, struct thread *thread);
/* For a metered thread that is being mounted. */
void cpu_time_resume(struct carrier *self, struct thread *thread);

/* Never goes backwards. The caller holds the thread's lock. */
nanos cpu_time_read(struct thread *thread, clockid_t clock);
/* For observers: takes no lock and writes nothing, so a later result may be slightly lower. */
nanos cpu_time_peek(const struct thread *thread);

/*
 * What getrusage would tell the thread, which does not become metered. The caller holds its lock.
 * Of another carrier's present interval, this has the times but not the counts.
 */
void cpu_usage_read(struct thread *thread, struct rusage *usage);
/* The same without the times, which cost more. */
void cpu_counts_read(const struct thread *thread, struct rusage *usage);
void cpu_usage_reset(struct thread *thread);

/* Makes the thread `counted`. */
void cpu_usage_start_counting(struct thread *self);

/*
 * These turn the kernel's figures for a thread's carrier into the thread's own. It must be counted
 * and locked, or else have become a kernel thread.
 */
void cpu_usage_convert(struct thread *self, struct rusage *usage);
void cpu_time_convert(const struct thread *thread, clockid_t clock, struct timespec *time);

/* For a runtime that becomes inactive: keeps what main has used on carriers but the leader. */
void cpu_usage_retain(const struct thread *main);
/* While it is inactive, these add that to the kernel's figures, if those are main's. */
void cpu_usage_add_retained(struct rusage *usage);
/* `id` is the one in the clock, as clock_get_thread_id gives it. */
void cpu_time_add_retained(int id, clockid_t clock, struct timespec *time);
