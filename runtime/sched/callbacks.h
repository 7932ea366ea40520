/* callbacks.h: what the scheduler needs from the subsystems above it. */
#pragma once

#include "runtime/sched/carrier.h"

extern struct sched_callbacks {
    /* Waits at most `timeout` for a group's I/O, and adds the woken threads. True if notified. */
    bool (*poll)(struct carrier *self, unsigned group_index, nanos timeout, struct batch *woken);
    /* Adds the threads whose I/O only the poller of the carrier's own slot would report. */
    void (*poll_slot)(struct carrier *self, struct batch *woken);
    /* Ends one poll of that group, now or to come. */
    void (*notify_poller)(unsigned group_index);
    /* For a thread that has exited, once nothing runs on its stack. */
    void (*reclaim_thread)(struct thread *thread);
    /* Gives a bound thread's dedicated carrier the rest of its kernel state. */
    void (*install_kernel_state)(struct thread *self);
    /* Leases a block of thread ids, `preferred` if it is free. Returns its index, or -1. */
    int (*lease_id_block)(int preferred);

    /* The rest run on the monitor. The first waits at most `timeout`, and is true if notified. */
    bool (*route_signals)(nanos timeout);
    /* True once the fallback is complete, and the monitor must end. */
    bool (*advance_fallback)(void);
    /* Returns when it is next due. */
    nanos (*run_maintenance)(nanos now);
} sched_callbacks;
