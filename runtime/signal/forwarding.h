/*
 * forwarding.h: decides when the leader takes main's signals. See forwarding_state.h.
 */
#pragma once

#include "runtime/signal/forwarding_state.h"

extern struct signal_callbacks {
    /* Whether the call, which the thread is making in the kernel, loses nothing by a kick. */
    bool (*can_restart_call)(const struct thread *thread, const long words[7]);
} signal_callbacks;

/* The monitor's side. Returns when it is next due. */
nanos forwarding_run_maintenance(nanos now);

/* Has the monitor start forwarding now; or only if it has asked main to enter the runtime. */
void forwarding_renew(void);
void forwarding_renew_if_requested(void);
