#include "runtime/signal/sampling.h"

#include "runtime/base/platform.h"
#include "runtime/sched/kernel_call.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/scheduler.h"
#include "runtime/signal/arrival.h"
#include "runtime/signal/forwarding_state.h"
#include "runtime/signal/thread_queue.h"

#define CPU_TIME_SIGNALS (SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGXCPU))

constexpr nanos INACTIVITY_TIMEOUT = SECOND;

static PER_ACTIVATION struct {
    signal_set recent; /* had a sample in the interval that ends at `deadline` */
    nanos deadline;
    int last_sampled_id;
    struct carrier *last_picked;
} sampling;

void sampling_add_timer_signal(int number) {
    if (!(fetch_or(&platform.signals_of_cpu_timers, SIGNAL_BIT(number)) & SIGNAL_BIT(number)))
        forwarding_revoke();
}

signal_set sampling_get_cpu_signals(void) {
    return CPU_TIME_SIGNALS | load_seq_cst(&platform.signals_of_cpu_timers);
}

bool is_cpu_sample(const siginfo_t *info) {
    signal_set bit = SIGNAL_BIT(info->si_signo);
    return (info->si_code == SI_KERNEL && bit & CPU_TIME_SIGNALS) ||
           (info->si_code == SI_TIMER && bit & sampling_get_cpu_signals());
}

/* The carrier's thread, unless that is waiting in place. */
static struct thread *get_active_thread(const struct carrier *carrier) {
    struct thread *thread = load_relaxed(&carrier->current);
    return thread && load_relaxed(&thread->sched.permit) != SLEEPING_FOR_PERMIT ? thread : nullptr;
}

static struct thread *get_computing_thread(const struct carrier *carrier) {
    return load_relaxed(&carrier->sched.kernel_call) ? nullptr : get_active_thread(carrier);
}

int sampling_pick_thread(int number) {
    struct carrier *last = load_relaxed(&sampling.last_picked) ?: load_acquire(&newest_carrier);
    struct carrier *carrier = last;
    do {
        carrier = carrier->sched.older ?: load_acquire(&newest_carrier);
        struct thread *thread = get_computing_thread(carrier);
        if (thread && signal_is_accepted_by(thread, number)) {
            store_relaxed(&sampling.last_picked, carrier);
            return load_relaxed(&thread->id);
        }
    } while (carrier != last);
    return load_relaxed(&sampling.last_sampled_id);
}

void sampling_record_arrival(struct carrier *self, const siginfo_t *info, struct context *context) {
    signal_set bit = SIGNAL_BIT(info->si_signo);
    struct thread *thread = get_active_thread(self);
    bool is_for_thread = is_cpu_sample(info) && thread && !(thread->signal.blocked & bit);
    bool is_stored = signal_store_arrival(info, is_for_thread ? thread->id : 0);
    /* One that returns to the kernel, now or through the monitor, would arrive here again. */
    if (self->signal.sampled & bit && (!is_stored || !(load_relaxed(&sampled_signals) & bit))) {
        self->signal.sampled &= ~bit;
        context->blocked |= bit;
    }
    if (!is_for_thread) {
        monitor_notify();
        return;
    }
    store_relaxed(&sampling.last_sampled_id, thread->id);
    fetch_or(&sampling.recent, bit);
    fetch_or(&thread->sched.pending_work, WORK_SIGNAL);
    store_seq_cst(&thread->sched.permit, PERMIT); /* in case it is about to park */
}

static signal_set get_sampled_for(const struct thread *thread) {
    return load_relaxed(&sampled_signals) & ~load_relaxed(&thread->signal.direct);
}

void sampling_update_carrier(const struct thread *self) {
    struct carrier *carrier = carrier_self();
    signal_set sampled = get_sampled_for(self);
    if (likely(carrier->signal.sampled == sampled) || carrier->signal.received.si_signo)
        return;
    store_relaxed(&carrier->signal.sampled, sampled);
    signal_update_carrier_mask(self);
}

/* The kernel would apply any other action by itself, and a signalfd reads only its queue. */
static signal_set get_eligible_signals(void) {
    return signals_get_handled() & ~CARRIER_SIGNALS &
           ~load_seq_cst(&platform.signals_read_by_descriptor);
}

void sampling_start(int number) {
    signal_set bit = SIGNAL_BIT(number) & get_eligible_signals();
    signal_actions_intercept(bit); /* a carrier may still unblock it when the handler is gone */
    fetch_or(&sampling.recent, bit);
    fetch_or(&sampled_signals, bit);
}

void sampling_run_maintenance(signal_set routable) {
    if (likely(!sampled_signals))
        return;
    signal_set retained = routable & get_eligible_signals();
    if (clock_now() >= sampling.deadline) {
        sampling.deadline = deadline_after(INACTIVITY_TIMEOUT);
        retained &= exchange(&sampling.recent, 0);
    }
    fetch_and(&sampled_signals, retained);
    carriers_for_each(carrier) {
        struct thread *thread = get_computing_thread(carrier);
        if (thread && load_relaxed(&carrier->signal.sampled) != get_sampled_for(thread))
            thread_interrupt(thread, WORK_SIGNAL);
    }
}
