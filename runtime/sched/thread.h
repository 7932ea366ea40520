/*
 * thread.h: a virtual thread, its states and its park permit.
 *
 * from      to        by       when
 * NEW       RUNNABLE  creator  it is complete
 * RUNNABLE  RUNNING   carrier  mounted by a carrier that holds a slot
 * RUNNABLE  PINNED    carrier  mounted by its dedicated carrier, which holds none
 * RUNNING   PINNED    either   it gave up its carrier's slot, or the monitor took it
 * PINNED    RUNNING   itself   its carrier got the slot back
 * either    PARKING   itself   it has no permit
 * PARKING   PARKED    carrier  off its stack
 * PARKED    RUNNABLE  anyone   is a waker, or saw the permit, and won the compare-exchange
 * either    YIELDING  itself   to let others run, or to migrate to its dedicated carrier
 * YIELDING  RUNNABLE  carrier  off its stack
 * either    DONE      itself   it exits
 * DONE      NEW       creator  the record is used again
 *
 * Whoever writes RUNNABLE enqueues, so no stack runs twice at once.
 *
 * Ordering
 *   A waker that finds no PARKED writes the permit and then reads the state again. The carrier
 *   writes PARKED and then reads the permit. All four are ordered, so one of them sees the other.
 *
 * Lifetime
 *   Records are reused and never freed. A late waker can therefore only hand a permit to the
 *   wrong thread, and every park sits in a loop that expects such a thing.
 */
#pragma once

#include "runtime/base/lock.h"
#include "runtime/sched/continuation.h"
#include "runtime/sched/subsystem_state.h"
#include "runtime/sched/timer_wheel.h"

enum thread_state : unsigned {
    NEW,
    RUNNABLE,
    RUNNING,
    PARKING,
    PARKED,
    PINNED,
    YIELDING,
    DONE,
    STATES
};
extern const char *const thread_state_names[STATES];

enum permit : unsigned {
    NO_PERMIT,
    PERMIT,
    SLEEPING_FOR_PERMIT /* a bound thread, in the kernel */
};

/* Served at the end of a system call. Most of them end a wait. */
enum pending_work : unsigned {
    WORK_SIGNAL = 1,                            /* it may have a signal to take */
    WORK_CARRIER_SIGNAL = 2,                    /* the kernel left a signal with its carrier */
    WORK_YIELD = 4,                             /* it has run for long */
    WORK_MIGRATE = 8,                           /* it has been bound */
    WORK_FALLBACK = 16,                         /* it must become a kernel thread */
    WORK_DEFERRABLE = WORK_YIELD | WORK_MIGRATE /* until its call ends */
};

enum binding : uint8_t {
    UNBOUND,
    BOUND,          /* it depends on its kernel thread */
    BOUND_HERITABLE /* it has changed its kernel thread, in a way that children inherit */
};

enum park_cause : uint8_t {
    PARK_FUTEX, /* object: the word's address */
    PARK_READ,  /* object: the descriptor, as for the next two */
    PARK_WRITE,
    PARK_POLL, /* object: the first descriptor */
    PARK_SLEEP,
    PARK_SIGNAL,
    PARK_CAUSES
};

constexpr int THREAD_NAME_SIZE = 16;

/*
 * It has no guard page, which would double a thread's cost. tests/chaos checks that a third stays
 * unused. Code that is not optimized has much larger frames.
 */
#ifndef RUNTIME_STACK_SIZE
#if defined __OPTIMIZE__ && !defined __SANITIZE_ADDRESS__
#define RUNTIME_STACK_SIZE (3 << 10)
#else
#define RUNTIME_STACK_SIZE (16 << 10)
#endif
#endif
constexpr size_t LARGE_STACK_SIZE = 64 << 10;

struct thread_sched {
    /* What a switch touches. */
    struct continuation continuation;
    struct thread *next;     /* its link in a batch or a run queue */
    struct carrier *carrier; /* the one that mounted it last */
    unsigned state, permit, pending_work;
    unsigned mounted_at; /* its carrier's count of switches then */
    uint8_t binding;     /* written under the thread's lock, as `dedicated_carrier` is */
    uint8_t park_cause;
    bool metered; /* its CPU time is measured at every switch */
    bool migrating;
    int16_t calls_left; /* until its time slice is checked */
    uint16_t launches;  /* threads that it has started in this slice */

    uint8_t group_index; /* of the group that it was last assigned to; its descriptors follow */
    uintptr_t park_object;
    bool has_answered; /* it has sent something since it last parked */
    bool joins_cohort; /* while it is YIELDING */
    nanos parked_at, park_deadline, slice_began;
    long park_count; /* voluntary switches that the kernel has not counted */

    struct timer timer;                /* guarded by its slot's timer lock */
    struct carrier *dedicated_carrier; /* a kernel thread that is its alone, or nullptr */
    uint8_t carrier_holds;             /* see binding.h */
    const char *binding_reason;        /* the reason, for reports */

    nanos cpu_time, cpu_time_reported;
    struct cpu_split {
        nanos user, system;
    } split_reported;
    struct rusage *counts; /* nullptr until it has some */
    bool counted;          /* they are collected at every switch */

    /* These outlive the thread, for the record's next user. */
    void *vectors;
    char *large_stack;
    void *scratch;
    size_t scratch_size;
};

/* After its identity, one member for each subsystem. Others may read it; only that one writes. */
struct thread {
    alignas(CACHE_LINE) char stack[RUNTIME_STACK_SIZE]; /* on which its system calls run */
    struct registers registers;                         /* of the call that it is in */
    struct thread_sched sched;

    alignas(CACHE_LINE) int id;
    struct lock lock; /* guards `alive`, `name`, the binding and the pending signals */
    bool alive;
    struct thread_fallback fallback;
    struct thread_futex futex;
    struct thread_io io;
    struct thread_signal signal;
    struct thread_process process;
    struct thread_memory memory;
    char name[THREAD_NAME_SIZE];
    struct thread_trace trace;
};
CHECK_OFFSET(struct thread, sched.carrier, RUNTIME_STACK_SIZE + THREAD_CARRIER);
CHECK_OFFSET(struct thread, sched.pending_work, RUNTIME_STACK_SIZE + THREAD_PENDING_WORK);

/* For a hook, which runs outside the runtime and so has no carrier. Only while that is active. */
static inline struct thread *thread_of_caller(void) {
    return CONTAINER_OF(machine_locate_tls(machine_get_thread_pointer())->registers, struct thread,
                        registers);
}

/* Threads that one waker has claimed, and has yet to submit. All zeroes is an empty one. */
struct batch {
    struct thread *first, *last;
    unsigned count;
};

static inline void batch_push(struct batch *batch, struct thread *thread) {
    thread->sched.next = nullptr;
    *(batch->first ? &batch->last->sched.next : &batch->first) = thread;
    batch->last = thread;
    batch->count++;
}

static inline struct thread *batch_pop(struct batch *batch) {
    struct thread *thread = batch->first;
    if (thread) {
        batch->first = thread->sched.next;
        batch->count--;
    }
    return thread;
}

static inline void batch_append(struct batch *batch, const struct batch *tail) {
    if (!tail->first)
        return;
    *(batch->first ? &batch->last->sched.next : &batch->first) = tail->first;
    batch->last = tail->last;
    batch->count += tail->count;
}

[[noreturn]] void thread_report_bad_transition(enum thread_state from, enum thread_state to);

static inline void thread_check_transition(enum thread_state from, enum thread_state to) {
    constexpr int MOUNTED = 1 << RUNNING | 1 << PINNED;
    static const unsigned sources[STATES] = {
        [NEW] = 1 << DONE | 1 << NEW,
        [RUNNABLE] = 1 << NEW | 1 << PARKED | 1 << YIELDING,
        [RUNNING] = 1 << RUNNABLE | MOUNTED,
        [PINNED] = 1 << RUNNABLE | MOUNTED,
        [PARKING] = MOUNTED,
        [PARKED] = 1 << PARKING,
        [YIELDING] = MOUNTED,
        [DONE] = MOUNTED,
    };
    if (unlikely(!(sources[to] & 1U << from)))
        thread_report_bad_transition(from, to);
}

/* For the transitions that have one possible maker. */
static inline void thread_set_state(struct thread *thread, enum thread_state state) {
    thread_check_transition(load_relaxed(&thread->sched.state), state);
    store_release(&thread->sched.state, state);
}

static inline bool thread_is_mounted(const struct thread *thread) {
    unsigned state = load_seq_cst(&thread->sched.state);
    return state == RUNNING || state == PINNED;
}

/* Ordered, so that the caller then sees whatever a waker wrote before giving the permit. */
static inline bool thread_take_permit(struct thread *self) {
    return unlikely(load_relaxed(&self->sched.permit) != NO_PERMIT) &&
           exchange(&self->sched.permit, NO_PERMIT) == PERMIT;
}

/* Ends a park, or else gives the permit. A parked thread joins `woken`, for the caller to submit.
 */
void thread_unpark(struct thread *thread, struct batch *woken);

/* The carrier's half of a park, once it is off the stack. A permit that came early ends it. */
void thread_finish_parking(struct thread *thread, struct batch *woken);

/* For a new thread, whose record has had an earlier user. */
void thread_reset(struct thread *thread);
/* Makes it start in entry(thread), in a call with these registers. */
void thread_prepare_stack(struct thread *thread, struct registers registers, char *thread_pointer,
                          void (*entry)(void *thread));

/* The top of a stack with room for signal frames, or nullptr. It stays with the record. */
char *thread_get_large_stack(struct thread *self);

/* At least `size` bytes for the length of the present call, or nullptr. */
void *thread_get_scratch(struct thread *self, size_t size);
