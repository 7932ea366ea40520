#include "runtime/signal/routing.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/arrival.h"
#include "runtime/signal/forwarding_state.h"
#include "runtime/signal/sampling.h"

/* The kernel writes the monitor's next signal here. si_signo is zero again once it is routed. */
static PER_ACTIVATION siginfo_t dequeued;

static void apply_mask(struct thread *self, signal_set accepted) {
    if (self->id == process_id)
        forwarding_follow_mask(self);
    signal_follow_mask(
        self); /* before routing resumes, or the monitor could take the signal late */
    if (unlikely(signals_need_reassignment(self, accepted)))
        signals_reassign(self);
    if (unlikely(signals_get_pending_for(self) & ~self->signal.blocked))
        fetch_or(&self->sched.pending_work, WORK_SIGNAL);
}

void signal_set_blocked(struct thread *self, signal_set blocked) {
    store_seq_cst(&self->signal.blocked, blocked & ~UNBLOCKABLE);
    apply_mask(self, ~blocked);
}

void signal_set_awaited(struct thread *self, signal_set awaited) {
    store_seq_cst(&self->signal.awaited, awaited);
    apply_mask(self, awaited);
}

void signal_block_for_call(struct thread *self, signal_set blocked) {
    self->signal.blocked_before = signal_get_persistent_mask(self);
    self->signal.restore_blocked = true;
    signal_set_blocked(self, blocked);
}

void signal_end_call_mask(struct thread *self) {
    if (!self->signal.restore_blocked)
        return;
    self->signal.restore_blocked = false;
    signal_set_blocked(self, self->signal.blocked_before);
}

bool signal_take(struct thread *self, signal_set among, siginfo_t *info) {
    signal_set assigned = load_seq_cst(&self->signal.assigned) | self->signal.awaited;
    bool had_direct = load_relaxed(&self->signal.direct) & load_seq_cst(&self->signal.pending);
    if (signal_take_from_thread(self, among, info))
        return true;
    if (unlikely(had_direct))
        signal_follow_mask(self); /* it may have been a deleted timer's */
    return signal_take_from_process(self, among & assigned, info);
}

void signal_inherit_state(struct thread *child, const struct thread *parent) {
    child->signal.blocked = parent->signal.blocked;
    child->signal.direct = 0;
    child->signal.stack = (stack_t){.ss_flags = SS_DISABLE};
    /* glibc blocks every signal here, but a raw clone need not. */
    if (unlikely(~child->signal.blocked & load_seq_cst(&exclusive_signals)))
        fetch_and(&exclusive_signals, child->signal.blocked);
}

COLD void signal_release_state(struct thread *thread) {
    signals_release_assigned(thread, ~0UL);
    for (siginfo_t info; signal_take_from_thread(thread, ~0UL, &info);) {
    }
}

static long do_nothing([[maybe_unused]] void *argument) { return 0; }

COLD void signals_wait_until_routed(void) {
    if (thread_self() == get_main_thread())
        forwarding_revoke();
    monitor_call(do_nothing, nullptr);
}

void signals_collect_dequeued(signal_set among) {
    int number = load_seq_cst(&dequeued.si_signo);
    if (number && SIGNAL_BIT(number) & among & ~SIGNAL_BIT(SIGNAL_NOTIFY))
        signals_wait_until_routed();
    else if (signals_get_arrived() & among)
        signals_route_arrivals();
    else
        lock_wait_until_released(&process_signals.lock); /* its holder may be routing an arrival */
}

void signals_collect(signal_set among) {
    const struct thread *self = thread_self();
    among &= load_seq_cst(&process_signals.routable) & ~load_relaxed(&self->signal.direct);
    if (!among)
        return;
    if (self == get_main_thread() && forwarding_get_signals() & among)
        forwarding_revoke();
    if (signals_get_pending_in_kernel() & among)
        signals_wait_until_routed();
    else
        signals_collect_dequeued(among);
}

nanos get_monitor_cpu_time(void) { return clock_read(clock_id_for_task(monitor->tid)); }

void signals_collect_since(signal_set among, nanos start_time) {
    signals_collect(among);
    /* A dequeue that is not yet visible in `dequeued` is one that the monitor has run for. */
    if (get_monitor_cpu_time() != start_time)
        signals_wait_until_routed();
}

COLD void signal_discard(int number) {
    signals_collect_dequeued(SIGNAL_BIT(number));
    signal_discard_from_process(number);
    signal_discard_from_threads(number);
}

static signal_set get_opposites(int number) {
    if (number == SIGCONT)
        return STOP_SIGNALS & ~UNBLOCKABLE;
    return SIGNAL_BIT(number) & STOP_SIGNALS ? SIGNAL_BIT(SIGCONT) : 0;
}

void signal_cancel_opposites(int number) {
    signals_for_each(opposite, get_opposites(number))
        signal_discard(opposite);
}

static long return_signals(void *signals) {
    signals_return_to_kernel(*(signal_set *)signals);
    return 0;
}

void signals_flush_requeued(signal_set among) {
    if ((load_seq_cst(&process_signals.pending) | signals_get_arrived()) & among)
        monitor_call(return_signals, &among);
}

static PER_ACTIVATION unsigned suspension_count;

/* The kernel gives the monitor its notification before any signal of the process. */
void signals_suspend_routing(void) {
    fetch_add(&suspension_count, 1);
    monitor_notify();
    signals_collect_dequeued(~0UL);
}

void signals_resume_routing(void) {
    fetch_add(&suspension_count, -1);
    monitor_notify();
}

void signals_read_by_descriptor(signal_set signals) {
    fetch_or(&platform.signals_read_by_descriptor, signals & ~NEVER_ROUTED);
    signals &= ~NEVER_ROUTED & ~CARRIER_SIGNALS;
    monitor_call(return_signals, &signals);
}

/*
 * Linux does not deliver an ignored timer's signal, but it does deliver a blocked one to the
 * monitor. So that a fast timer cannot keep it busy, its signal is left out of the next wait.
 */
constexpr nanos THROTTLE_INTERVAL = 4 * MILLISECOND;
static PER_ACTIVATION signal_set throttled;

static bool dequeue_signal(signal_set omitted, nanos timeout) {
    /* Read before the arrivals: once forwarding has ended, the leader has published its signal. */
    omitted |= load_seq_cst(&suspension_count) ? ~0UL : forwarding_get_signals();
    if (signals_get_arrived()) {
        signals_route_arrivals();
        timeout = 0; /* that may have readied a thread, and so moved the monitor's deadline */
    }

    signal_set awaited = (load_seq_cst(&process_signals.routable) & ~omitted) |
                         SIGNAL_BIT(SIGNAL_NOTIFY) | SIGNAL_BIT(SIGNAL_INSPECT);
    struct timespec duration = timespec_from(timeout);
    return kernel(rt_sigtimedwait, &awaited, &dequeued, timeout == NEVER ? nullptr : &duration,
                  sizeof awaited) > 0;
}

static void route_dequeued(void) {
    int number = dequeued.si_signo;
    /* The kernel has done this for its own queues. */
    signals_for_each(opposite, get_opposites(number))
        signal_discard_from_threads(opposite);
    if (is_cpu_sample(&dequeued))
        sampling_start(number);
    if (dequeued.si_code == SI_TIMER && signal_is_ignored(number) &&
        !signal_is_blocked_by(get_main_thread(), number))
        throttled |= SIGNAL_BIT(number);
    signal_route_from_kernel(&dequeued);
}

bool signals_route(nanos timeout) {
    constexpr int MAX_BATCH_SIZE = 256; /* bounds the delay of the monitor's other work */
    bool notified = false;
    sampling_run_maintenance(load_seq_cst(&process_signals.routable));
    signal_set omitted = timeout ? throttled : 0;
    throttled = 0;
    timeout = omitted ? MIN(timeout, THROTTLE_INTERVAL) : timeout;
    for (int count = 0; count < MAX_BATCH_SIZE; count++, timeout = 0) {
        if (!dequeue_signal(omitted | throttled, timeout))
            return notified;
        if (dequeued.si_signo == SIGNAL_NOTIFY && is_from_runtime(&dequeued))
            notified = true;
        else if (dequeued.si_signo == SIGNAL_INSPECT)
            trace_hooks.on_inspect(&dequeued);
        else
            route_dequeued();
        store_seq_cst(&dequeued.si_signo, 0);
    }
    return true;
}
