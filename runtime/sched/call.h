/*
 * call.h: one system call of the program's, as its handler sees it.
 *
 * A handler runs on the stack in its thread's record, and may use about a kilobyte. It returns
 * what the kernel would, or a RESTART code if the thread has pending work. After that, dispatch
 * may run the handler again with the same `struct call`, so progress is kept there.
 */
#pragma once

#include "runtime/base/kernel.h"
#include "runtime/sched/kernel_call.h"
#include "runtime/sched/syscall_row.h"
#include "runtime/sched/wait.h"

struct call {
    union {
        long words[7];
        struct {
            long number;
            long arg[6];
        };
    };
    const struct syscall_row *row;
    struct thread *self;
    struct registers *registers;
    nanos deadline; /* zero until a relative timeout has been read */
    long done;      /* bytes or messages so far; a handler of the program's makes this the result */
    long partial;   /* bytes so far of the last of those messages, if it is incomplete */
};

static inline struct call call_from_registers(struct registers *registers, struct thread *self,
                                              const struct syscall_row *row) {
    const long *arg = registers->arguments;
    return (struct call){
        .words = {registers->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]},
        .row = row,
        .self = self,
        .registers = registers};
}

/* A thread with a kernel thread of its own blocks there. */
static inline bool call_blocks_in_kernel(const struct call *call) {
    return thread_is_bound_in_place(call->self);
}

/* Makes the call as it stands. */
static inline long call_kernel(struct call *call) { return kernel_call(call->self, call->words); }

/* The same, with one argument changed. */
long call_kernel_with(struct call *call, int index, long value);

/* The same, with a proxy task's id for each virtual one. */
long call_kernel_with_real_ids(struct call *call);

/* Makes it with no bookkeeping, for a caller that has no carrier. */
static inline long call_raw(struct call *call) { return kernel_call_words(call->words); }

/* The index in call->arg of the first thread id, or -1. */
int call_get_thread_id_index(const struct call *call);

/* The deadline for a relative timeout, counted from the first time that it is asked for. */
static inline struct deadline call_get_deadline(struct call *call, nanos timeout) {
    if (timeout == NEVER)
        return NO_DEADLINE;
    call->deadline = call->deadline ?: deadline_after(timeout);
    return (struct deadline){call->deadline, CLOCK_MONOTONIC};
}

/* Reads a timespec of the program's: NEVER for nullptr, or -EFAULT or -EINVAL. */
[[nodiscard]] nanos read_timespec(long address);

/* These are for the relative timeout that the call's row names. The first is as read_timespec. */
[[nodiscard]] nanos call_read_timeout(const struct call *call);
/* Fills `words` with the call, but with this timeout, which may be kept in `storage`. */
void call_replace_timeout(const struct call *call, nanos timeout, long words[7],
                          struct timespec *storage);
void call_report_time_left(const struct call *call, struct deadline deadline);

/* A handler's result: falls back, so that the kernel gets the call from a kernel thread. */
long call_restart_on_kernel_thread(const char *reason);
/* The same, but only until the next thread if the caller is main, and alone. */
long call_restart_after_fallback(struct call *call, const char *reason);
