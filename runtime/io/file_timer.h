/*
 * file_timer.h: keeps SO_RCVTIMEO, SO_SNDTIMEO and VTIME across a kick, for a call in the kernel.
 *
 * The kernel starts the timeout anew with each system call. So the first notes when it began, and
 * a later one is ended at call->deadline by a timer that kicks the carrier.
 */
#pragma once

#include "runtime/io/file_ref.h"
#include "runtime/sched/call.h"

struct file_timer {
    struct file_ref *file;
    nanos started_at; /* zero unless this system call starts a timeout that the file may have */
    int id;           /* of the kernel's timer, or -1 */
    enum direction direction;
};

/* Before a system call that may block. `file` may be nullptr, or of any kind. */
struct file_timer file_timer_start(struct call *call, struct file_ref *file,
                                   enum direction direction);

/* After progress from which the kernel counts the timeout anew. */
static inline void file_timer_reset(struct call *call, struct file_timer *timer) {
    call->deadline = timer->started_at = 0;
}

/* Returns `result`, unless that is a RESTART code and the timeout has expired. */
long file_timer_stop(struct call *call, const struct file_timer *timer, long result);
