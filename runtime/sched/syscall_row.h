/* syscall_row.h: all that is known of one system call. The rows are in syscall/table.def. */
#pragma once

#include "runtime/base/common.h"

struct call;
typedef long call_handler(struct call *call);

enum policy : uint8_t {
    POLICY_PINNED, /* also for a call that the table does not know */
    POLICY_DIRECT,
    POLICY_TRACKED,
    POLICY_EMULATED,
    POLICY_PARKED,
    POLICY_BINDING,
    POLICY_FALLBACK,
};

/* Whether a call that a kick has ended in the kernel can be made again with nothing lost. */
enum restart_class : uint8_t {
    RESTART_CLASS_LOSSY,
    RESTART_CLASS_SAFE,
    RESTART_CLASS_RECEIVE, /* unless it waits for a minimum, and so may hold bytes already */
};

/* How a relative timeout is passed. The kernel writes the time left into the last two. */
enum timeout_form : uint8_t {
    TIMEOUT_TIMESPEC,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC_UPDATED,
    TIMEOUT_TIMEVAL_UPDATED,
};

/* A set of arguments, by their indexes in call->arg. */
#define ARG(index) (1U << (index))

/* The lowest index in such a set, or -1. */
static inline int get_argument_index(unsigned arguments) { return __builtin_ffs(arguments) - 1; }

struct syscall_row {
    const char *name;
    call_handler *handler;
    /* nullptr if only the thread id or the path needs translating. See fallback/translation.h. */
    call_handler *after_fallback;

    /* Sets of arguments. */
    unsigned descriptors : 6; /* to which ours must look closed */
    unsigned thread_ids : 6;
    unsigned path : 6; /* that may lead into a thread's directory in /proc */
    unsigned timeout : 6;
    unsigned signal_mask : 6; /* that is in force during the call */
    unsigned socket_flags : 6;

    /* If not zero, `thread_ids` holds only when this has the bit for argument 0's value. */
    unsigned thread_selector : 2;
    bool sends : 1;          /* to the descriptor in argument 0 */
    bool at_directory : 1;   /* its descriptors only anchor paths */
    bool raises_signals : 1; /* may signal the caller's process; see signal/side_effect.h */
    enum policy policy : 3;
    enum restart_class restart : 2;
    enum timeout_form timeout_form : 2;
};
