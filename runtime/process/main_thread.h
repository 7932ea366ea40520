/*
 * main_thread.h: kernel state that main has without a call that the runtime has seen.
 *
 * The leader keeps what main acquired before activation, and receives what other processes set by
 * the process id. If main would lose any of it on a pool carrier, main is bound to the leader.
 */
#pragma once

#include "runtime/sched/thread.h"

/* At the end of activation: examines the process's timers and descriptors. */
void main_thread_adopt_state(void);

/* Binds main, heritably, if the leader's priority, policy or affinity differs from the pool's. */
void main_thread_check_scheduling(void);
/* The same at a limited rate: for the monitor when it is awake, and for main as it starts a thread.
 */
void main_thread_poll_scheduling(void);
void main_thread_prepare_to_spawn(const struct thread *self);
