#include "runtime/sched/fallback_request.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"

static PER_ACTIVATION struct {
    bool preparing, in_progress;
    const char *reason; /* nullptr if the fallback is temporary */
    nanos deadline;
} progress;

bool fallback_is_in_progress(void) { return load_acquire(&progress.in_progress); }

const char *fallback_get_reason(void) { return progress.reason; }

bool assign_dedicated_carriers(void) {
    threads_for_each(thread)
        if (binding_hold_carrier(load_relaxed(&thread->id), HOLD_FOR_FALLBACK) == -EAGAIN)
            return false;
    return true;
}

static long begin_on_monitor(void *reason) {
    store_seq_cst(&progress.preparing, true);
    if (!progress.in_progress && !assign_dedicated_carriers()) {
        threads_for_each(thread)
            binding_release_carrier(load_relaxed(&thread->id), HOLD_FOR_FALLBACK);
        store_relaxed(&progress.preparing, false);
        return -ENOMEM;
    }
    progress.reason = progress.reason ?: reason;
    if (!progress.in_progress)
        progress.deadline = deadline_after(SECOND);
    store_release(&progress.in_progress, true);
    return 0;
}

long fallback_begin(const char *reason) { return monitor_call(begin_on_monitor, (void *)reason); }

long fallback_request(const char *reason) {
    long error = fallback_begin(reason);
    struct thread *self = thread_self();
    if (!error && self)
        fetch_or(&self->sched.pending_work, WORK_FALLBACK);
    return error;
}

static long check_progress(void *) { return progress.in_progress; }

bool fallback_intercepts_spawn(struct thread *self) {
    /* The monitor serves one request at a time, so it answers after the preparation. */
    if (likely(!load_relaxed(&progress.preparing)) || !monitor_call(check_progress, nullptr))
        return false;
    fetch_or(&self->sched.pending_work, WORK_FALLBACK);
    return true;
}

void fallback_begin_suspension(struct thread *self) {
    store_release(&self->fallback.suspended, true);
}

bool fallback_join_suspended(struct thread *thread) {
    if (!exchange(&thread->fallback.suspended, false))
        return false;
    thread->fallback.joined_suspended = true;
    store_release(&thread->fallback.joined, true);
    return true;
}

bool fallback_end_suspension(struct thread *self) {
    if (exchange(&self->fallback.suspended, false))
        return false;
    for (unsigned rounds = 0; !load_acquire(&self->fallback.joined);)
        spin_once(&rounds);
    fetch_or(&self->sched.pending_work, WORK_FALLBACK);
    return true;
}

void fallback_set_deferred(struct thread *self, bool deferred) {
    self->fallback.deferred = deferred;
}

bool fallback_may_join(struct thread *self) {
    constexpr nanos MAX_DEFERRAL = 10 * SECOND; /* for a program that sends glibc's signal itself */
    if (!self->fallback.deferred || clock_now() > progress.deadline + MAX_DEFERRAL)
        return true;
    fetch_and(&self->sched.pending_work, ~WORK_FALLBACK);
    return false;
}

static bool is_alone(const struct thread *self) {
    threads_for_each(thread)
        if (thread != self)
            return false;
    return true;
}

bool fallback_request_temporary(struct thread *self) {
    return self == get_main_thread() && is_alone(self) && !fallback_request(nullptr);
}

COLD void fallback_defer_if_in_libc(struct thread *self, uintptr_t at) {
    bool may_hold_id =
        range_contains(platform.libc_text, at) || range_contains(platform.own_image, at);
    /* It may be spinning there, for a thread that has joined. */
    if (!platform.libc_patched && may_hold_id && clock_now() < progress.deadline)
        fetch_and(&self->sched.pending_work, ~WORK_FALLBACK);
}
