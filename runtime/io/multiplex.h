/*
 * multiplex.h: what poll, select and epoll_wait have in common, in all their forms.
 *
 * The kernel gives every answer. The call is made with a zero timeout, and the thread parks between
 * two such checks until a descriptor has an event. The poller's event may replace the second.
 */
#pragma once

#include "runtime/io/file_ref.h"
#include "runtime/sched/call.h"

constexpr int SELECT_SETS = 3;

/* The waiters of poll and select are in struct thread_io, so that they outlast a restart. */
struct multiplex {
    struct call *call;

    /* Prepares the waiters. Returns false if the kernel must do the waiting. */
    bool (*prepare)(struct multiplex *);
    /* May answer from what the poller has seen, or else returns 0. May be nullptr. */
    long (*answer_from_event)(const struct multiplex *);
    struct file_ref *epoll_set; /* the call's reference and only waiter, for epoll_wait */
    bool all_drained;           /* the first check would find nothing */
};

/* select's input, which a check overwrites. It starts the thread's scratch memory. */
struct saved_sets {
    size_t word_count; /* of each set */
    uint64_t words[];
};

static inline bool is_select_call(const struct call *call) {
    return call->number == SYS_select || call->number == SYS_pselect6;
}

/* Whether the call has been restarted, and still has the waiters that `prepare` made. */
static inline bool multiplex_is_resumed(const struct call *call) {
    return call->self->io.waiter_count;
}

long multiplex(struct multiplex *plan);

/* For `prepare`, which has pointed io.waiters at enough room. False if `fd` cannot be tracked. */
bool multiplex_add_waiter(struct multiplex *plan, int fd, uint32_t events);

/* Makes any call with a relative timeout, which now ends at call->deadline. */
long call_kernel_for_time_left(struct call *call);

/* After a fallback, for a poll or select that holds a closed file. */
long multiplex_finish_as_kernel_thread(struct call *call);
