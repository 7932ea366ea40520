#include "runtime/signal/thread_queue.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"
#include "runtime/signal/forwarding_state.h"

static struct signal_queue get_queue(struct thread *thread) {
    return (struct signal_queue){&thread->signal.pending, &thread->signal.queue};
}

long signal_post(struct thread *locked, const siginfo_t *info, enum signal_origin origin) {
    int number = info->si_signo;
    bool is_dropped = signal_is_ignored(number) && !signal_is_blocked_by(locked, number);
    bool is_direct = locked->signal.direct & SIGNAL_BIT(number);
    long result = is_dropped ? 0 : signal_queue_append(get_queue(locked), info, origin);
    lock_release(&locked->lock);
    if (!is_dropped && !result && (is_direct || signal_is_accepted_by(locked, number)))
        thread_interrupt(locked, WORK_SIGNAL);
    return result;
}

long signal_send_to_thread(struct thread *locked, const siginfo_t *info) {
    int number = info->si_signo;
    const struct carrier *carrier = locked->sched.dedicated_carrier;
    if (likely(!(locked->signal.direct & SIGNAL_BIT(number))) || !carrier)
        return signal_post(locked, info, ORIGIN_PROGRAM);
    long result = info->si_code == SI_TKILL && carrier != carrier_self()
                      ? kernel(tgkill, process_id, carrier->tid, number)
                      : kernel(rt_tgsigqueueinfo, process_id, carrier->tid, number, info);
    lock_release(&locked->lock);
    return result;
}

bool signal_take_from_thread(struct thread *thread, signal_set among, siginfo_t *info) {
    bool is_taken = false;
    for (signal_set ready; !is_taken && (ready = load_seq_cst(&thread->signal.pending) & among);) {
        lock_acquire(&thread->lock);
        is_taken = signal_queue_take(get_queue(thread), signal_get_next(ready), info);
        lock_release(&thread->lock);
    }
    return is_taken;
}

COLD void signal_discard_from_threads(int number) {
    threads_for_each(thread) {
        if (!signal_is_queued_anywhere(number))
            return;
        for (siginfo_t info; signal_take_from_thread(thread, SIGNAL_BIT(number), &info);)
            if (load_relaxed(&thread->signal.direct))
                thread_interrupt(thread, WORK_SIGNAL); /* so that its carrier takes the next */
    }
}

COLD void signals_move_to_kernel_queue(struct thread *self, signal_set among) {
    for (siginfo_t info; signal_take_from_thread(self, among, &info);)
        signal_queue_for_carrier(&info);
}

signal_set signal_get_carrier_mask(const struct thread *self) {
    signal_set direct = thread_is_bound_in_place(self) ? load_relaxed(&self->signal.direct) : 0;
    signal_set sampled = carrier_self()->signal.sampled & ~direct;
    signal_set accepted = direct & signals_get_accepted(self);
    bool takes_next = !(load_seq_cst(&self->signal.pending) & accepted);
    return ~(CARRIER_SIGNALS | sampled | (takes_next ? accepted : 0));
}

void signal_update_carrier_mask(const struct thread *self) {
    /* While `received` is occupied, the trap handler keeps the rest blocked, and so must we. */
    if (!carrier_self()->signal.in_handler && !carrier_self()->signal.received.si_signo)
        signal_mask_carrier(signal_get_carrier_mask(self));
}

void signal_follow_mask(struct thread *self) {
    signal_set direct = load_relaxed(&self->signal.direct);
    if (likely(!direct) || !thread_is_bound_in_place(self))
        return;
    signal_update_carrier_mask(self);
    signals_move_to_kernel_queue(self, direct & ~signals_get_accepted(self));
}

COLD void signal_take_from_carrier(struct thread *self) {
    siginfo_t *received = &carrier_self()->signal.received;
    while (load_relaxed(&received->si_signo)) {
        lock_acquire(&self->lock);
        signal_post(self, received, ORIGIN_KERNEL);
        store_release(&received->si_signo, 0);
        signal_follow_mask(self);
    }
}
