/*
 * subsystem_state.h: what the other subsystems keep in each thread and carrier. The scheduler only
 * gives it room, so that a record is one block of memory.
 */
#pragma once

#include "runtime/base/clock.h"
#include "runtime/base/list.h"

#include <signal.h>
#include <sys/epoll.h>

struct thread_memory {
    struct stack *stack;  /* nullptr unless its stack is in a slab */
    size_t discard_size;  /* of the MADV_DONTNEED that it deferred as it exited */
    bool creating_thread; /* inside pthread_create, whose mappings are stacks */
};

struct thread_futex {
    struct futex_waiter {
        struct link link;
        const void *key; /* nullptr once it has been woken */
        uint32_t bits;
        int priority;    /* relative to an unbound thread's */
    } waiter;            /* guarded by the lock of the key's bucket */
    uint32_t *exit_word; /* cleared and woken when the thread has exited */
    void *robust_list;
    struct link pi_link; /* while it waits for a priority-inheritance lock */
};

typedef uint64_t signal_set; /* bit n - 1 stands for signal n */

struct thread_signal {
    signal_set blocked;        /* only the thread writes this and the next three */
    signal_set blocked_before; /* to restore after a call with a mask of its own */
    signal_set awaited;        /* in sigtimedwait */
    bool restore_blocked;
    bool reentering; /* on its way to the trap, with `outcome` as its call's result */
    bool in_exec;    /* on its dedicated carrier; written under the thread's lock */
    long outcome;
    signal_set pending;
    signal_set assigned; /* the process's, for which it has been woken */
    signal_set direct;   /* those that the kernel aims at its dedicated carrier */
    struct list queue;
    stack_t stack;
};

struct carrier_signal {
    struct context_template *context_template; /* nullptr until its first delivery */
    signal_set sampled; /* the part of sampled_signals that it has unblocked */
    bool in_handler;    /* its signal mask is the frame's to restore */
    siginfo_t received; /* see WORK_CARRIER_SIGNAL; si_signo is zero if there is none */
};

/* A call's reference to an open file. file_ref.h has the protocol. */
struct file_ref {
    struct link link; /* in the descriptor for `fd`, whose lock guards it and `armed` */
    struct thread *thread;
    int fd; /* a close changes it, and sets `moved` first */
    int original_fd;
    int attempt_fd; /* the number that a system call is using, or NO_ATTEMPT */
    uint32_t events, edges;
    uint32_t seen; /* what the poller found after `sees_from`, while no other held the file */
    nanos sees_from;
    uint8_t argument_index;
    uint8_t kind; /* this and `pin_reason` are the descriptor's, as of the acquisition */
    uint8_t pin_reason;
    bool exclusive; /* it consumes what it waits for */
    bool has_event; /* set by each wake-up for an event */
    bool classified, linked, armed, moved;
    bool blocking; /* its attempt may block, so it cannot be woken */
};

constexpr int MAX_FILES_PER_CALL = 2;

struct thread_io {
    unsigned file_count;
    unsigned waiter_count; /* the references of a poll or select, which outlast a restart */
    struct file_ref files[MAX_FILES_PER_CALL];
    struct file_ref *waiters; /* `files`, or scratch memory */
    size_t control_capacity;  /* of a partly received message, whose header no longer has it */
    size_t *remainder_length; /* see transfer_forbid_restart */
    uint8_t pin_reason;       /* why its call is in the kernel, for reports */
};

/* Few enough that what the kernel has just touched for each is still in the cache when it runs. */
constexpr int POLL_BATCH = 64;

struct carrier_io {
    int internal_fds_in_use[2];
    struct epoll_event events[POLL_BATCH];
};

struct thread_process {
    nanos started_at; /* on the coarse clock, since /proc gives it in hundredths of a second */
    bool privileges_changed;
    bool in_vfork;
    int last_child_pid;
    bool waits_for_carrier_exit; /* the kernel may use its memory until its dedicated carrier has
                                    exited */
    int last_carrier_tid;        /* while its reclamation waits for that */
};

struct thread_fallback {
    bool joined; /* it is waiting to become a kernel thread, or has become one */
    bool suspended, joined_suspended, deferred; /* see fallback_request.h */
    bool restarts_call, prepares_call, resumed; /* see resumption.h */
};

/* Written only while scheduling delays are timed. The sums span all users of the record. */
struct thread_trace {
    nanos runnable_since, delay_sum;
    uint32_t delay_count;
};
