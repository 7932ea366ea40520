/* activation.h: starts the subsystems, and gives each its callbacks into those above it. */
#pragma once

#include "runtime/sched/thread.h"

/* Forgets any earlier activation. Shared memory may be registered after this. */
void runtime_reset(void);

/*
 * Makes the caller, which must be the only kernel thread and have all signals blocked, the main
 * virtual thread, with `blocked` as its mask. Returns nullptr, or why it cannot, having changed
 * nothing. `open_more` may be nullptr; it adopts further descriptors of our own.
 */
const char *runtime_activate(signal_set blocked, bool (*open_more)(void));
