#include "runtime/sched/kernel_call.h"

#include "runtime/base/kernel.h"
#include "runtime/base/trace_point.h"

#include <sys/resource.h>

constexpr nanos QUICK = 30 * MICROSECOND;
constexpr int TIMED_ONE_IN = 17;

PER_ACTIVATION signal_set sampled_signals;

/* A sample would interrupt the call, although the thread blocks that signal. */
COLD static long call_without_samples(struct thread *self, const long words[7]) {
    signal_set *unblocked = &self->sched.carrier->signal.sampled;
    signal_set signals = fetch_and(unblocked, ~self->signal.blocked) & self->signal.blocked;
    kernel(rt_sigprocmask, SIG_BLOCK, &signals, nullptr, sizeof signals);
    long result = machine_syscall_interruptible(words, &self->sched.pending_work);
    signals &= load_relaxed(&sampled_signals) & ~load_relaxed(&self->signal.direct);
    fetch_or(unblocked, signals);
    kernel(rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
    return result;
}

static inline long call_on_carrier(struct thread *self, const long words[7]) {
    struct carrier *carrier = self->sched.carrier; /* an inactive runtime has no carrier_self */
    carrier->sched.kicked = false;
    add_single_writer(&carrier->sched.kernel_calls, 1);
    store_relaxed(&carrier->sched.kernel_number, words[0]);
    store_relaxed(&carrier->sched.kernel_argument, words[1]);
    store_release(&carrier->sched.kernel_call, words);
    long result = unlikely(carrier->signal.sampled & self->signal.blocked)
                      ? call_without_samples(self, words)
                      : machine_syscall_interruptible(words, &self->sched.pending_work);
    store_release(&carrier->sched.kernel_call, nullptr);

    /* The program must see EINTR only if one of its own handlers runs. */
    return unlikely(result == -EINTR) && carrier->sched.kicked ? RESTART_UNLESS_HANDLED : result;
}

static long count_voluntary_switches(void) {
    struct rusage usage = {};
    kernel(getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Time alone would mislead: the spare that we wake may well take our CPU. */
COLD static long call_pinned(struct thread *self, const long words[7]) {
    thread_pin(self);
    trace_event(pinned, self->id, words[0]);
    long blocked_before = count_voluntary_switches();
    nanos began = clock_now();
    store_relaxed(&self->sched.carrier->sched.call_began, began);
    long result = call_on_carrier(self, words);
    store_relaxed(&self->sched.carrier->sched.call_began, 0);
    bool was_slow = clock_now() - began >= QUICK && count_voluntary_switches() != blocked_before;
    predictor_record(words[0], words[1], was_slow);
    thread_unpin(self);
    return result;
}

/* The monitor's tick is too coarse to see a call that waits for a fast disk. */
NOINLINE static long call_timed(struct thread *self, const long words[7]) {
    nanos began = clock_now();
    long result = call_on_carrier(self, words);
    if (clock_now() - began >= 2 * QUICK)
        predictor_suspect(words[0], words[1]);
    return result;
}

HOT long kernel_call(struct thread *self, const long words[7]) {
    if (predictor_expects_slow(words[0], words[1])) {
        self->sched.slice_began = 0; /* time spent blocked is no part of a slice */
        if (carrier_holds_slot(self->sched.carrier))
            return call_pinned(self, words);
    }
    if (unlikely(self->sched.carrier->sched.kernel_calls % TIMED_ONE_IN == TIMED_ONE_IN - 1))
        return call_timed(self, words);
    return call_on_carrier(self, words);
}
