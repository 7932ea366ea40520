#include "runtime/sched/scheduler.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_point.h"
#include "runtime/sched/balance.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/monitor_request.h"

constexpr nanos SLICE = 750 * MICROSECOND;
constexpr int CALLS_PER_SLICE_CHECK = 48;
constexpr int LAUNCHES_PER_SLICE = 16;

/* For threads that the carrier will not run soon itself. */
NOINLINE static void enqueue_remotely(struct carrier *carrier, const struct batch *threads,
                                      enum queue_position position) {
    struct slot *slot = balance_select_slot(carrier->sched.slot, threads->first);
    slot_submit(slot, threads, position);
    group_wake_idle_carrier(slot->group);
}

static void enqueue_batch(struct carrier *carrier, const struct batch *threads,
                          enum queue_position position) {
    if (unlikely(slots.group_count > 1) && !carrier_holds_slot(carrier)) {
        enqueue_remotely(carrier, threads, position);
        return;
    }
    struct slot *slot = carrier->sched.slot;
    slot_submit(slot, threads, position);
    if (unlikely(!carrier_holds_slot(carrier)))
        group_wake_idle_carrier(slot->group);
    else if (carrier->current)
        group_offer_work(slot->group);
}

/* A thread that has not run for a while has left the cache, and is about to need its stack. */
static inline void prefetch_thread(const struct carrier *carrier, const struct thread *thread) {
    constexpr int RECENT_SWITCHES = 8;
    if ((unsigned)carrier->sched.switches - thread->sched.mounted_at <= RECENT_SWITCHES)
        return;
    continuation_prefetch(&thread->sched.continuation);
    machine_prefetch((void *)thread->registers.stack_pointer);
}

HOT void scheduler_submit_batch(const struct batch *woken) {
    struct carrier *carrier = carrier_self();
    struct carrier *last = woken->first->sched.carrier;
    if (unlikely(last != carrier) && last) {
        carrier->sched.contention_count++;
        carrier->sched.contended_slot = load_relaxed(&last->sched.slot);
    }
    prefetch_thread(carrier, woken->first);
    enqueue_batch(carrier, woken, QUEUE_NEXT);
}

COLD static void submit_early_wake(const struct batch *woken) { scheduler_submit_batch(woken); }

static void make_runnable(struct carrier *carrier, struct thread *thread,
                          enum queue_position position) {
    thread_set_state(thread, RUNNABLE);
    if (unlikely(thread->sched.migrating)) {
        struct carrier *dedicated_carrier = thread->sched.dedicated_carrier;
        thread->sched.migrating = false;
        store_release(&dedicated_carrier->sched.incoming_thread, thread);
        carrier_wake(dedicated_carrier);
        return;
    }
    struct batch one = {};
    batch_push(&one, thread);
    enqueue_batch(carrier, &one, position);
}

NOINLINE static void requeue_thread(struct carrier *carrier, struct thread *thread) {
    bool joins_cohort = thread->sched.joins_cohort;
    thread->sched.joins_cohort = false;
    make_runnable(carrier, thread, joins_cohort ? QUEUE_COHORT : QUEUE_EXPIRED);
}

void scheduler_launch(struct thread *thread) {
    struct carrier *carrier = carrier_self();
    struct thread *creator = carrier->current;
    thread->sched.group_index = carrier_get_group(carrier)->index;
    /* Threads start in the order of their creation, as they usually do on Linux. */
    make_runnable(carrier, thread, creator->sched.launches ? QUEUE_LAST : QUEUE_NEXT);
    /* Its first children should start while their stacks are still in the cache. */
    if (unlikely(++creator->sched.launches == LAUNCHES_PER_SLICE))
        fetch_or(&creator->sched.pending_work, WORK_YIELD);
}

static inline void begin_slice(struct thread *thread) {
    thread->sched.calls_left = CALLS_PER_SLICE_CHECK;
    thread->sched.launches = 0;
    thread->sched.slice_began = 0;
}

/* A fence must follow before the thread reads `pending_work`, against thread_interrupt. */
static inline void mount(struct carrier *carrier, struct thread *thread, enum thread_state state) {
    store_relaxed(&carrier->current, thread);
    store_relaxed(&thread->sched.carrier, carrier);
    add_single_writer(&carrier->sched.switches, 1);
    begin_slice(thread);
    store_relaxed(&thread->sched.mounted_at, (unsigned)carrier->sched.switches);
    const struct thread *following = run_queue_peek(&carrier->sched.slot->queue);
    if (following)
        prefetch_thread(carrier, following);
    if (unlikely(load_relaxed(&thread->sched.metered)))
        cpu_time_resume(carrier, thread);
    thread_set_state(thread, state);
    trace_event(mount, thread->id, carrier->tid);
}

void scheduler_finish_switch(void) {
    struct carrier *carrier = carrier_self();
    struct thread *previous = carrier->sched.previous;
    /* Every way through has a locked instruction, which is the fence that `mount` asks for. */
    if (!previous) {
        fetch_or(&carrier->current->sched.pending_work, 0);
        return;
    }
    carrier->sched.previous = nullptr;
    unsigned state = load_relaxed(&previous->sched.state);
    if (likely(state == PARKING)) {
        struct batch woken = {};
        thread_finish_parking(previous, &woken);
        if (unlikely(woken.first))
            submit_early_wake(&woken);
    } else if (state == YIELDING) {
        requeue_thread(carrier, previous);
    } else {
        sched_callbacks.reclaim_thread(previous);
    }
}

static inline void unmount(struct thread *self, enum thread_state transient_state) {
    struct carrier *carrier = carrier_self();
    struct thread *next = nullptr;
    int switches_left = load_relaxed(&carrier->sched.switches_left) - 1;
    store_relaxed(&carrier->sched.switches_left, switches_left);
    if (likely(switches_left > 0 && !load_relaxed(&self->sched.metered) &&
               carrier_holds_slot(carrier)))
        next = run_queue_pop(&carrier->sched.slot->queue);
    if (!next && transient_state != DONE) {
        cpu_time_charge(carrier, self);
        self->sched.parked_at = carrier->sched.now; /* `now` is stale if the thread was pinned */
    }
    thread_set_state(self, transient_state);
    trace_event(unmount, self->id, carrier->tid);
    carrier->sched.previous = self;
    if (likely(next)) {
        mount(carrier, next, RUNNING);
        continuation_transfer(&self->sched.continuation, &next->sched.continuation);
    } else {
        store_relaxed(&carrier->current, nullptr);
        continuation_yield(&self->sched.continuation);
    }
    scheduler_finish_switch();
}

/* After a trap any vector register may be live, and not just the xmm ones. */
COLD static void unmount_with_vectors(struct thread *self, enum thread_state transient_state) {
    size_t size = platform.vector_state_size;
    void *area = self->sched.vectors = self->sched.vectors ?: memory_alloc_permanent(size);
    if (!area) { /* memory may never come back, so the thread's stack must do */
        area = (void *)round_down(self->registers.stack_pointer - RED_ZONE - size, CACHE_LINE);
        __builtin_memset(area, 0, size);
    }
    /* The program may also have changed its thread pointer, which at a site is the usual one. */
    void *usual_thread_pointer = self->sched.continuation.thread_pointer;
    self->sched.continuation.thread_pointer = machine_get_thread_pointer();
    machine_save_vectors(area);
    unmount(self, transient_state);
    machine_restore_vectors(area);
    self->sched.continuation.thread_pointer = usual_thread_pointer;
}

static void suspend_thread(struct thread *self, enum thread_state transient_state) {
    if (unlikely(registers_have_live_vectors(&self->registers))) {
        unmount_with_vectors(self, transient_state);
        return;
    }
    struct xmm_registers xmm;
    machine_save_xmm(&xmm);
    unmount(self, transient_state);
    machine_restore_xmm(&xmm);
}

COLD static void park_in_place(struct thread *self, nanos deadline) {
    self->sched.parked_at = clock_now(); /* a dedicated carrier does not update `now` */
    if (compare_exchange(&self->sched.permit, NO_PERMIT, SLEEPING_FOR_PERMIT))
        kernel_futex_wait(&self->sched.permit, SLEEPING_FOR_PERMIT, deadline);
}

NOINLINE static void park_until(struct thread *self, nanos deadline) {
    struct carrier *carrier = carrier_self();
    struct slot *slot = carrier->sched.slot;
    slot_arm_timer(slot, self, deadline);
    if (unlikely(!carrier_holds_slot(carrier)))
        group_wake_idle_carrier(slot->group); /* the slot's owner may be asleep until later */
    suspend_thread(self, PARKING);
    slot_cancel_timer(slot, self);
}

void thread_park(struct thread *self, nanos deadline) {
    if (likely(load_relaxed(&self->sched.permit) == NO_PERMIT)) {
        self->sched.parked_at = self->sched.carrier->sched.now;
        self->sched.park_deadline = deadline;
        self->sched.has_answered = false;
        self->sched.park_count += !thread_is_bound_in_place(self);
        trace_event(park, self->id, self->sched.park_cause);
        if (thread_is_bound_in_place(self))
            park_in_place(self, deadline);
        else if (deadline == NEVER)
            suspend_thread(self, PARKING);
        else
            park_until(self, deadline);
    }
    thread_take_permit(self);
}

void thread_yield(struct thread *self) {
    struct carrier *carrier = carrier_self();
    if (thread_is_bound_in_place(self)) {
        kernel(sched_yield);
        return;
    }
    if (carrier_holds_slot(carrier)) {
        carrier->sched.now = clock_now();
        sched_collect_ready_threads(carrier);
        balance_equalize_queues(carrier);
        balance_export_surplus(carrier);
        if (!run_queue_length(&carrier->sched.slot->queue)) {
            add_single_writer(&carrier->sched.switches,
                              1); /* tells the monitor that the slot is not stuck */
            cpu_time_continue_interval(carrier, self);
            begin_slice(self);
            return;
        }
        cpu_time_charge(carrier, self);
    }
    suspend_thread(self, YIELDING);
}

COLD static void end_epoch(struct slot *slot, const struct carrier *carrier) {
    struct epoch_cost start = slot->epoch_start;
    struct epoch_cost end = {clock_read(CLOCK_THREAD_CPUTIME_ID), clock_now()};
    if (slot->epoch_carrier_id == carrier->tid)
        cohort_end_epoch(&slot->cohort_tuner, (struct epoch_cost){end.cpu_time - start.cpu_time,
                                                                  end.elapsed - start.elapsed});
    slot->epoch_start = end;
    slot->epoch_carrier_id = carrier->tid;
    slot->epoch_requests = 0;
}

NOINLINE HOT void thread_prepare_to_send(struct thread *self) {
    struct carrier *carrier = carrier_self();
    struct slot *slot = carrier->sched.slot;
    bool awaited_input = self->sched.park_cause == PARK_READ || self->sched.park_cause == PARK_POLL;
    if (!awaited_input || self->sched.has_answered || !carrier_holds_slot(carrier))
        return;
    self->sched.has_answered = true;
    if (unlikely(++slot->epoch_requests == REQUESTS_PER_EPOCH))
        end_epoch(slot, carrier);
    if (!cohort_is_in_use(&slot->cohort_tuner) || !run_queue_fresh_length(&slot->queue))
        return;
    if (!run_queue_has_cohort(&slot->queue))
        slot->cohort_began = carrier->sched.now;
    slot->poll_after_pops++; /* it will be popped twice */
    self->sched.joins_cohort = true;
    suspend_thread(self, YIELDING);
}

void thread_check_slice(struct thread *self) {
    self->sched.calls_left = CALLS_PER_SLICE_CHECK;
    if (thread_is_bound_in_place(self))
        return;
    nanos now = clock_now();
    self->sched.slice_began = self->sched.slice_began ?: now;
    if (now - self->sched.slice_began <= SLICE)
        return;
    /* One that has lost its slot takes it back, or else yields to rejoin the pool. Or such threads
     * would accumulate, and leave the slots ever less of the CPUs. */
    thread_unpin(self);
    thread_yield(self);
}

void thread_exit(struct thread *self) {
    unmount(self, DONE);
    __builtin_unreachable();
}

void thread_pin(struct thread *self) {
    struct carrier *carrier = carrier_self();
    struct slot *slot = carrier->sched.slot;
    if (!carrier_holds_slot(carrier) || !pool_release_slot(slot, carrier))
        return;
    thread_set_state(self, PINNED);
    if (!run_queue_is_empty_synchronized(&slot->queue) || !group_has_idle_carrier(slot->group))
        pool_request(slot->group);
    else if (wheel_get_next_deadline(&slot->timers) != NEVER)
        group_wake_idle_carrier(slot->group);
}

void thread_unpin(struct thread *self) {
    struct carrier *carrier = carrier_self();
    if (carrier_holds_slot(carrier) || !pool_reclaim(carrier))
        return;
    thread_set_state(self, RUNNING);
    monitor_resume_ticking();
}

void thread_migrate_to_dedicated(struct thread *self) {
    if (self->sched.carrier == self->sched.dedicated_carrier)
        return;
    self->sched.migrating = true;
    suspend_thread(self, YIELDING);
}

/* Read twice, because the first read can precede the carrier's last write. */
static bool stays_in_kernel(const struct carrier *carrier) {
    if (!load_seq_cst(&carrier->sched.kernel_call))
        return false;
    for (nanos until = deadline_after(MICROSECOND); clock_now() < until;)
        machine_pause();
    return load_seq_cst(&carrier->sched.kernel_call);
}

void thread_interrupt(struct thread *thread, enum pending_work reason) {
    fetch_or(&thread->sched.pending_work, reason);
    if (thread == thread_self())
        return;
    if (!(reason & ~WORK_DEFERRABLE) &&
        (!thread_is_mounted(thread) || stays_in_kernel(load_relaxed(&thread->sched.carrier))))
        return;
    struct batch woken = {};
    thread_unpark(thread, &woken);
    if (woken.first)
        scheduler_submit(&woken);
    else if (thread_is_mounted(thread))
        carrier_kick(load_relaxed(&thread->sched.carrier));
}

void scheduler_mount(struct carrier *self, struct thread *thread, enum thread_state state) {
    mount(self, thread, state);
}
