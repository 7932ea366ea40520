#include "runtime/signal/process_queue.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"
#include "runtime/signal/arrival.h"
#include "runtime/signal/pending_limit.h"
#include "runtime/signal/sampling.h"

/* Our part takes this many of one number from the kernel, and is refilled when half are left. */
constexpr unsigned MAX_BACKLOG = 64;

PER_ACTIVATION struct process_signals process_signals;

static struct signal_queue get_queue(void) {
    return (struct signal_queue){&process_signals.pending, &process_signals.queue};
}

static bool is_on_monitor(void) { return carrier_self()->sched.role == CARRIER_MONITOR; }

/* Another process's tgkill. Its rt_tgsigqueueinfo looks like a sigqueue, which prefers main too. */
static bool post_if_for_main(const siginfo_t *info) {
    struct thread *main = info->si_code == SI_TKILL ? thread_lock_by_id(process_id) : nullptr;
    if (main)
        signal_post(main, info, ORIGIN_KERNEL);
    return main;
}

static unsigned get_length(int number) { return signal_queue_get_length(get_queue(), number); }

/* Moves `number` from the kernel's part to ours. False if that ends at `max_length`. */
static bool drain_kernel(int number, unsigned max_length) {
    /* Each queued timer can merge once. More merges mean that one has expired again meanwhile. */
    siginfo_t info;
    for (unsigned merge_count = 0; merge_count <= get_length(number);) {
        unsigned length = get_length(number);
        if (length >= max_length)
            return false;
        if (!signal_take_from_kernel(SIGNAL_BIT(number), &info))
            break;
        if (post_if_for_main(&info))
            continue;
        signal_queue_append(get_queue(), &info, ORIGIN_KERNEL);
        merge_count += get_length(number) == length;
    }
    return true;
}

static void resume_routing(signal_set signals) {
    signals &= ~process_signals.routable & ~NEVER_ROUTED;
    if (!signals)
        return;
    fetch_or(&process_signals.routable, signals);
    monitor_notify();
}

/* An ignored signal has no overruns to report, and a fast timer would keep the thread dropping it.
 */
static bool needs_overruns(const struct thread *self, int number) {
    return signal_queue_starts_with_timer(get_queue(), number) &&
           (signal_is_blocked_by(self, number) || !signal_is_ignored(number));
}

/* A thread's turn to read the kernel's part, for those `signals` that are not routable. */
static void refill_queue(const struct thread *self, signal_set signals) {
    signals &= ~process_signals.routable & ~NEVER_ROUTED;
    signals_for_each(number, signals & process_signals.pending)
        if (get_length(number) > MAX_BACKLOG / 2 && !needs_overruns(self, number))
            signals &= ~SIGNAL_BIT(number);
    if (!signals)
        return;
    /* The rest may be in this carrier's own queue. It receives those by unblocking them. */
    signal_set shared = signals & ~CARRIER_SIGNALS & ~load_relaxed(&self->signal.direct);
    signals_for_each(number, shared & signals_get_pending_in_kernel())
        if (!drain_kernel(number, needs_overruns(self, number) ? ~0U : MAX_BACKLOG))
            signals &= ~SIGNAL_BIT(number);
    signals_for_each(number, signals & process_signals.pending)
        if (needs_overruns(self, number))
            signals &= ~SIGNAL_BIT(number);
    resume_routing(signals);
}

/* The kernel can only append, so its part goes through ours. */
static void return_to_kernel(int number) {
    if (!(process_signals.pending & SIGNAL_BIT(number)))
        return;
    if (!(SIGNAL_BIT(number) & CARRIER_SIGNALS))
        drain_kernel(number, ~0U);
    for (siginfo_t info; signal_queue_take(get_queue(), number, &info);)
        signal_queue_for_process(&info);
}

/* Releases the lock of `target`. */
static void assign_signal(struct thread *target, int number) {
    fetch_or(&target->signal.assigned, SIGNAL_BIT(number));
    lock_release(&target->lock);
    thread_interrupt(target, WORK_SIGNAL);
}

/* For a queued signal that no thread accepts. */
static void expose_to_signalfd(int number) {
    if (signal_is_read_by_descriptor(number) && !(SIGNAL_BIT(number) & CARRIER_SIGNALS))
        return_to_kernel(number);
}

/* On the monitor, for the same. */
static void stop_routing(const siginfo_t *info) {
    int number = info->si_signo;
    fetch_and(&process_signals.routable, ~SIGNAL_BIT(number));
    /* A timer's signal would lose its identity there, and a real-time one is costly to return. */
    if (number < FIRST_QUEUED_SIGNAL && info->si_code != SI_TIMER &&
        !(SIGNAL_BIT(number) & CARRIER_SIGNALS))
        return_to_kernel(number);
}

/* Whether Linux applies the action as the signal is sent, and does not queue it for `target`. */
static bool acts_at_once(const struct thread *target, int number, int preferred_id) {
    signal_set bit = SIGNAL_BIT(number);
    bool is_awaited = load_seq_cst(&target->signal.awaited) & bit;
    if (signals_get_handled() & bit || signal_is_blocked_by(target, number))
        return false;
    if (signal_is_ignored(number))
        return !is_awaited ||
               !signal_is_blocked_by(thread_find_by_id(preferred_id) ?: get_main_thread(), number);
    return !is_awaited && !(target == thread_self() && signal_would_dump_core(number));
}

/* Releases the queue's lock, which the caller took. */
static long route_signal(const siginfo_t *info, int preferred_id, enum signal_origin origin) {
    int number = info->si_signo;
    struct thread *target = signal_lock_target(number, preferred_id);
    if (target && acts_at_once(target, number, preferred_id)) {
        lock_release(&target->lock);
        lock_release(&process_signals.lock);
        signal_act_without_handler(info); /* even if the thread is stuck */
        return 0;
    }
    unsigned length = get_length(number);
    long error = signal_queue_append(get_queue(), info, origin);
    bool is_overrun = length && info->si_code == SI_TIMER && get_length(number) == length;
    if (target && error)
        lock_release(&target->lock);
    else if (target)
        assign_signal(target, number);
    if (is_on_monitor() && !target)
        stop_routing(info);
    else if (is_on_monitor() && (is_overrun || length >= MAX_BACKLOG))
        fetch_and(&process_signals.routable, ~SIGNAL_BIT(number));
    if (!target)
        expose_to_signalfd(number);
    lock_release(&process_signals.lock);
    return error;
}

static PER_ACTIVATION signal_set accepted_in_exec;

void signals_set_accepted_in_exec(signal_set signals) {
    lock_acquire(&process_signals.lock);
    accepted_in_exec = signals;
    lock_release(&process_signals.lock);
}

static bool may_target_exec(int number, int preferred_id) {
    if (likely(!(accepted_in_exec & SIGNAL_BIT(number))))
        return false;
    const struct thread *preferred = thread_find_by_id(preferred_id);
    return !preferred || load_relaxed(&preferred->signal.in_exec) ||
           !signal_is_accepted_by(preferred, number);
}

long signal_send_to_process(const siginfo_t *info, int preferred_id) {
    lock_acquire(&process_signals.lock);
    signal_set routable =
        may_target_exec(info->si_signo, preferred_id) ? 0 : process_signals.routable;
    if ((routable | CARRIER_SIGNALS) & SIGNAL_BIT(info->si_signo))
        return route_signal(info, preferred_id, ORIGIN_PROGRAM);
    lock_release(&process_signals.lock);
    return SEND_THROUGH_KERNEL;
}

/* Releases the queue's lock, which the caller took. `preferred_id` may be 0. */
static void route_received(const siginfo_t *info, int preferred_id) {
    if (post_if_for_main(info)) {
        lock_release(&process_signals.lock);
        return;
    }
    if (!preferred_id && is_cpu_sample(info))
        preferred_id = sampling_pick_thread(info->si_signo);
    else if (!preferred_id && info->si_signo == SIGCHLD)
        preferred_id = signal_get_parent_id(info->si_pid);
    route_signal(info, preferred_id, ORIGIN_KERNEL);
}

void signal_route_from_kernel(const siginfo_t *info) {
    lock_acquire(&process_signals.lock);
    route_received(info, 0);
}

COLD void signals_route_arrivals(void) {
    siginfo_t info;
    int preferred_id;
    for (lock_acquire(&process_signals.lock); signal_take_arrival(~0UL, &info, &preferred_id);
         lock_acquire(&process_signals.lock))
        route_received(&info, preferred_id);
    lock_release(&process_signals.lock);
}

static void release_assigned(struct thread *thread, signal_set signals) {
    signals &= fetch_and(&thread->signal.assigned, ~signals);
    signals_for_each(number, signals & process_signals.pending) {
        struct thread *target = signal_lock_target(number, 0);
        if (target)
            assign_signal(target, number);
        else
            expose_to_signalfd(number);
    }
}

COLD void signals_release_assigned(struct thread *thread, signal_set signals) {
    lock_acquire(&process_signals.lock);
    release_assigned(thread, signals);
    lock_release(&process_signals.lock);
}

COLD void signals_reassign(struct thread *self) {
    signal_set accepted = signals_get_accepted(self);
    lock_acquire(&process_signals.lock);
    signal_add_target(self, accepted);
    refill_queue(self, accepted);
    release_assigned(self, ~accepted | ~process_signals.pending);
    fetch_or(&self->signal.assigned, accepted & process_signals.pending);
    lock_release(&process_signals.lock);
}

bool signal_take_from_process(struct thread *self, signal_set among, siginfo_t *info) {
    bool is_taken = false;
    if (!(load_seq_cst(&process_signals.pending) & among))
        return false;
    lock_acquire(&process_signals.lock);
    for (signal_set ready; !is_taken && (ready = process_signals.pending & among);) {
        int number = signal_get_next(ready);
        refill_queue(self, SIGNAL_BIT(number)); /* first, so that a timer's overruns are merged */
        is_taken = signal_queue_take(get_queue(), number, info);
        if (!(process_signals.pending & SIGNAL_BIT(number)))
            resume_routing(SIGNAL_BIT(number));
    }
    fetch_and(&self->signal.assigned, process_signals.pending);
    lock_release(&process_signals.lock);
    return is_taken;
}

COLD void signal_discard_from_process(int number) {
    signal_set bit = SIGNAL_BIT(number);
    if (signals_get_arrived() & bit)
        signals_route_arrivals();
    lock_acquire(&process_signals.lock);
    if (!(bit & CARRIER_SIGNALS))
        drain_kernel(number, ~0U);
    resume_routing(process_signals.pending & bit);
    signal_queue_discard(get_queue(), number);
    lock_release(&process_signals.lock);
}

void signals_return_to_kernel(signal_set signals) {
    siginfo_t info;
    lock_acquire(&process_signals.lock);
    /* These are not routed: at the end of a fallback, a kick would reach the program's handler. */
    for (int preferred_id; signal_take_arrival(signals, &info, &preferred_id);)
        signal_queue_append(get_queue(), &info, ORIGIN_KERNEL);
    signals_for_each(number, signals & (process_signals.routable | process_signals.pending)) {
        return_to_kernel(number);
        struct thread *target = signal_lock_target(number, 0);
        if (target) {
            lock_release(&target->lock);
            fetch_or(&process_signals.routable, SIGNAL_BIT(number) & ~NEVER_ROUTED);
        } else {
            fetch_and(&process_signals.routable, ~SIGNAL_BIT(number));
        }
    }
    lock_release(&process_signals.lock);
}

void signal_routing_start(struct thread *main) {
    process_signals.has_low_limit = is_low_signal_limit(read_signal_limit());
    process_signals.routable = ~main->signal.blocked & ~NEVER_ROUTED;
    signals_for_each(number, main->signal.blocked & signals_get_pending_in_kernel()) {
        drain_kernel(number, ~0U);
        if (!(SIGNAL_BIT(number) & CARRIER_SIGNALS))
            return_to_kernel(number);
    }
}
