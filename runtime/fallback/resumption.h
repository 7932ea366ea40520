/*
 * resumption.h: how threads continue as kernel threads, at the end of a fallback.
 *
 * The program believes that its blocked calls are still in progress, and may now close their
 * descriptors, signal their threads or forbid them with a filter. So the threads whose calls were
 * interrupted (`restarts_call`) resume first:
 *
 *   1. Each thread gives its kernel thread its state, and waits until all have.
 *   2. Each restores its mask, and sets `resumed`. An interrupted thread then restarts its call.
 *      If it must build that call first, it has `prepares_call` until the call returns.
 *   3. The monitor exits once every restarted call has blocked or returned. The first of the other
 *      threads is the *finalizer*, which waits for that exit, closes the hidden duplicates and
 *      releases the rest. A thread whose restarted call has returned waits too, before it closes a
 *      descriptor, installs a filter or changes its user.
 *
 * No call of ours comes after step 3 but the futex wake, so no filter can forbid one.
 */
#pragma once

#include "runtime/sched/thread.h"

/* The monitor's last step, once every thread has joined. */
void resumption_lead(void);

/* Takes the result of the thread's call so far, and returns it or -EINTR. */
long resumption_wait(struct thread *self, long result);

/* Step 3. It returns at once when that is over. */
void resumption_wait_for_blocked_calls(void);
