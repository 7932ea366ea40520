#include "runtime/signal/direct.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/thread_queue.h"

long bind_for_signals(int id, signal_set signals, const char *reason) {
    signals &= ~UNBLOCKABLE & ~CARRIER_SIGNALS;
    signal_actions_intercept(signals);
    long tid = bind_thread(id, BOUND, reason);
    struct thread *thread = tid < 0 ? nullptr : thread_lock_by_id(id);
    if (!thread)
        return tid < 0 ? tid : -ESRCH;
    bool changed = signals & ~fetch_or(&thread->signal.direct, signals);
    /* Under the lock, so that the record cannot pass to another thread. */
    if (changed && thread != thread_self())
        thread_interrupt(thread, WORK_MIGRATE | WORK_SIGNAL);
    lock_release(&thread->lock);
    if (changed && thread == thread_self())
        signal_follow_mask(thread);
    return tid;
}
