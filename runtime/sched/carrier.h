/*
 * carrier.h: the kernel threads of an active process. glibc knows none of them but the leader.
 *
 *   a pool carrier  runs any thread, and needs a slot to take a new one
 *   a dedicated one belongs to one thread, which is bound to it or migrates to it, as main's leader
 *   the monitor     runs no thread
 *
 * Each finds its own record in a reserved register. Records are reused and never freed.
 */
#pragma once

#include "runtime/sched/thread.h"

#include <sys/resource.h>

enum carrier_role : uint8_t { CARRIER_POOL, CARRIER_DEDICATED, CARRIER_MONITOR };

/*
 * Makes a carrier check its thread's pending work. It is glibc's SIGSETXID, which is free because
 * we serve setuid ourselves. SIGSYS would not do: while one is pending, a trapped call is skipped.
 */
constexpr int SIGNAL_KICK = 33;
constexpr int SIGNAL_CANCEL = 32;

/* Sent to the monitor alone, by an inspector that wants a snapshot. */
constexpr int SIGNAL_INSPECT = SIGNAL_KICK;

#define SIGNAL_BIT(number) ((signal_set)1 << ((number) - 1))
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define WRITE_SIGNALS (SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ))
/* Carriers block all others, which the monitor takes for the process. */
#define CARRIER_SIGNALS (FAULT_SIGNALS | WRITE_SIGNALS | SIGNAL_BIT(SIGNAL_KICK))

/* Only the carrier writes a field, unless its comment says otherwise. */
struct carrier_sched {
    int switches_left; /* until periodic maintenance; the monitor may zero it */
    int switches_per_round;
    struct slot *slot;       /* the one that it holds, or held last */
    struct thread *previous; /* has switched away, and waits for its transition to be finished */
    uint64_t switches;
    nanos now; /* as of the last periodic maintenance */
    nanos polled_at;
    struct continuation continuation;
    const long *kernel_call; /* the program's call that it is blocked in, if any */
    long kernel_number;      /* a copy of its number, which the monitor can read safely */
    long kernel_argument;    /* and of its first argument */
    unsigned kernel_calls;
    nanos call_began; /* zero unless that call was expected to be slow */

    unsigned contention_count; /* interactions of its threads with another slot's */
    struct slot *contended_slot;

    struct batch free_threads;
    uint64_t threads_started, threads_ended, steals;
    struct cpu_marks {
        nanos wall, cpu, cpu_read_at, counts_read_at;
        struct rusage counts;
    } marks;

    alignas(CACHE_LINE) bool idle;
    nanos sleep_until; /* NEVER unless it sleeps */

    enum carrier_role role;
    void (*work)(struct carrier *);
    unsigned wake_futex;            /* anyone sets it */
    struct thread *owner_thread;    /* of a dedicated carrier */
    struct thread *incoming_thread; /* the owner, waiting to be mounted; anyone sets it */
    bool stop_requested;            /* anyone sets it */
    nanos kick_sent_at; /* anyone sets it; zero unless one is pending, NEVER to forbid any */
    bool kicked;
    int spawn_error; /* why its last carrier_spawn failed */

    bool broadcast_due, broadcast_unanswered; /* the monitor sets them */
    struct link link;                         /* among the spares */
    bool spare;
    bool is_being_spawned;     /* its record is taken, though `tid` may still be zero */
    bool in_surge;             /* see surge.h; the monitor may clear it */
    uint64_t sampled_progress; /* the monitor's */
    struct carrier *older;     /* in the list of all */
    char *stack_top;
    stack_t signal_stack;
};

struct carrier_trace {
    uint64_t parks[PARK_CAUSES];       /* counted only for a report */
    struct sample_order *sample_order; /* anyone sets it */
    struct binding_site *binding_site;
    struct pin *pins[2];  /* one for each pin sampler, which owns it */
    unsigned call_serial; /* the monitor writes this and `call_seen_at` */
    nanos call_seen_at;
    struct profile_marks *profile_marks; /* the profiler's */
};

/* As struct thread: what assembly needs and its identity, then one member for each subsystem. */
struct carrier {
    char trap_selector; /* of Syscall User Dispatch; it lets calls through only for the vDSO */
    int tid;            /* the kernel's; zero once it has exited */
    struct thread *current;
    struct carrier_sched sched;
    struct carrier_signal signal;
    struct carrier_trace trace;
    struct carrier_io io;
};
CHECK_OFFSET(struct carrier, trap_selector, CARRIER_TRAP_SELECTOR);

/* Only inside the runtime. Ask again after anything that may park. */
static inline struct carrier *carrier_self(void) { return machine_get_carrier(); }
static inline struct thread *thread_self(void) { return carrier_self()->current; }

/* In our signal handler, whose stack follows the record. */
static inline struct carrier *carrier_of_signal_stack(const stack_t *stack) {
    return (struct carrier *)stack->ss_sp - 1;
}

static inline bool carrier_runs_program(const struct carrier *carrier) {
    const struct thread *thread = load_relaxed(&carrier->current);
    return thread && !load_relaxed(&thread->registers.in_runtime);
}

/* Includes those that have exited. */
extern struct carrier *newest_carrier;
#define carriers_for_each(each) \
    for (struct carrier *each = load_acquire(&newest_carrier); each; each = each->sched.older)

/* The process's name, which new carriers take. */
extern char carrier_name[THREAD_NAME_SIZE];

/* Makes the calling kernel thread the leader. `work` runs when its thread first leaves it. */
struct carrier *carrier_adopt(struct slot *slot, void (*work)(void *));
/* Arms the trap and sets the signal stack and mask. The leader calls it when handlers are set. */
bool carrier_initialize(struct carrier *self);
/* Turns the trap off. */
void carrier_disable_trap(void);

/* The new kernel thread inherits the caller's state, and ends with `work`. nullptr if it failed. */
struct carrier *carrier_spawn(enum carrier_role role, void (*work)(struct carrier *));

/* For one that is ending. Returns once the kernel has no such task, unless it is the leader. */
void carrier_wait_for_exit(int tid);

/* Returns on a carrier_wake, even one since the last sleep. False at the deadline. */
bool carrier_sleep(struct carrier *self, nanos deadline);
void carrier_wake(struct carrier *carrier);

void carrier_kick(struct carrier *carrier);

static inline bool carrier_has_kick_pending(const struct carrier *carrier) {
    return load_seq_cst(&carrier->sched.kick_sent_at);
}

/* Returns once none is pending, or the one that was must have been lost. */
void carrier_wait_for_kick(const struct carrier *carrier);

/* False if one is pending. carrier_accept_kicks ends it, as it ends a pending one. */
static inline bool carrier_forbid_kicks(struct carrier *self) {
    return compare_exchange(&self->sched.kick_sent_at, 0, NEVER);
}
static inline void carrier_accept_kicks(struct carrier *self) {
    store_seq_cst(&self->sched.kick_sent_at, 0);
}

bool is_kick(const struct carrier *self, const siginfo_t *info);

/* Whether one of our kernel threads sent this to another. The program's never reach the kernel. */
bool is_from_runtime(const siginfo_t *info);

/* Sets the calling kernel thread's real signal mask. */
void carrier_block_signals(signal_set blocked);

/*
 * Has every carrier but `except` make the call, and waits for them. Bound threads' dedicated
 * carriers take part only if `bound_too`. Runs on the monitor. False if it failed on any.
 */
bool carriers_broadcast(const long words[7], const struct carrier *except, bool bound_too);
/* The kick handler's share of that. */
void carrier_answer_broadcast(struct carrier *self);
