/*
 * transition.h: turns every thread into a plain kernel thread, permanently. It is the last resort.
 *
 *   1. The monitor gives each thread a dedicated carrier, and sets WORK_FALLBACK.
 *   2. Each thread leaves its call at a point from which it can continue, migrates, and waits.
 *      One that is suspended in vfork counts as waiting, and finds out when that call returns.
 *   3. With all of them waiting, the monitor ends the pool, and gives the kernel the signal
 *      actions back.
 *   4. The threads continue and the monitor ends, as resumption.h describes.
 *
 * Threads keep their ids, which translation.h continues to translate. If main was alone, there is
 * nothing to translate, and the runtime becomes inactive instead.
 *
 * A libc that is not patched no longer reaches the runtime, since the trap cannot stay on. So
 * there glibc is given the real ids, and only the hooks translate. That misses a lock that is held
 * across the fallback and released without a hook, so VTSHIM_PATCH=off must ask for this mode.
 */
#pragma once

#include "runtime/sched/thread.h"

/* Why the runtime must not become active in this process again, or nullptr. */
extern const char *fallback_reason;

/* Serves WORK_FALLBACK. Returns the result of the thread's call, which a signal may end. */
long fallback_join(struct thread *self, long result);

/* The monitor's side, while one is in progress. True when the monitor must end. */
bool fallback_advance(void);
