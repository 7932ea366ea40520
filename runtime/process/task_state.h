/*
 * task_state.h: calls that change the calling kernel thread, or depend on it.
 *
 * The call is made on the thread's dedicated carrier, and if it succeeds the thread is bound there.
 * Main is the exception, because what it sets is usually meant for the whole program, and binding
 * it would bind every later thread. So where the other threads are few, *they* are bound, with the
 * old state, and the pool gets the new one. If the call cannot be repeated on each carrier and main
 * is alone, the runtime becomes inactive instead, and the next thread starts a pool in the new
 * state.
 */
#pragma once

#include "runtime/sched/call.h"

enum change : unsigned {
    REPEATABLE = 1, /* the same call on another kernel thread has the same effect there */
    PRIVILEGES = 2, /* the pool must not keep rights that every thread has given up */
};

/* `reason` must be a constant. */
long change_own_thread(struct call *call, enum change change, const char *reason);
