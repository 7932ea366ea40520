#include "runtime/sched/binding.h"

#include "runtime/base/kernel.h"
#include "runtime/base/log.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/sched/callbacks.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"

#include <linux/prctl.h>
#include <sys/wait.h>

/* The caller holds the thread's lock. Returns the carrier if this was its last hold, and stops it.
 */
static struct carrier *drop_hold(struct thread *thread, enum carrier_hold hold) {
    struct carrier *dedicated_carrier = thread->sched.dedicated_carrier;
    store_relaxed(&thread->sched.carrier_holds, thread->sched.carrier_holds & ~hold);
    if (!dedicated_carrier || thread->sched.carrier_holds || thread == get_main_thread())
        return nullptr;
    store_relaxed(&thread->sched.dedicated_carrier, nullptr);
    dedicated_carrier_stop(dedicated_carrier);
    return dedicated_carrier;
}

/* The second call tells the kernel's answer from a seccomp filter's. */
bool carrier_has_children(void) {
    constexpr unsigned OPTIONS = WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD;
    return kernel(waitid, P_ALL, 0, nullptr, OPTIONS, nullptr) != -ECHILD ||
           kernel(waitid, P_ALL, 0, nullptr, 0, nullptr) != -EINVAL;
}

/* On an idle dedicated carrier. Returns true if only children that still exist keep it running. */
static bool stop_if_childless(struct carrier *self) {
    struct thread *owner = load_acquire(&self->sched.owner_thread);
    if (!owner || load_relaxed(&owner->sched.carrier_holds) != HOLD_FOR_CHILDREN)
        return false;
    if (carrier_has_children())
        return true;
    lock_acquire(&owner->lock);
    if (owner->alive && owner->sched.dedicated_carrier == self &&
        owner->sched.carrier_holds == HOLD_FOR_CHILDREN)
        drop_hold(owner, HOLD_FOR_CHILDREN);
    lock_release(&owner->lock);
    return false;
}

/* A wait that reaps a child wakes its carrier. Polling covers children that need no wait. */
static void serve_owner(struct carrier *self) {
    nanos interval = 10 * MILLISECOND;
    for (nanos deadline = NEVER; dedicated_carrier_run_once(self, deadline);) {
        deadline = stop_if_childless(self) ? deadline_after(interval) : NEVER;
        interval = deadline == NEVER ? interval : MIN(2 * interval, 10 * SECOND);
    }
}

/* Returns the dedicated carrier's id, 0 if there is none, or -ESRCH. */
static long hold_existing_carrier(int id, enum carrier_hold hold) {
    struct thread *thread = thread_lock_by_id(id);
    if (!thread)
        return -ESRCH;
    long tid = thread->sched.dedicated_carrier ? thread->sched.dedicated_carrier->tid : 0;
    if (tid)
        store_relaxed(&thread->sched.carrier_holds, thread->sched.carrier_holds | hold);
    lock_release(&thread->lock);
    return tid;
}

struct hold_request {
    int id;
    enum carrier_hold hold;
};

/* On the monitor, whose state is that of every unbound thread. */
static long create_dedicated_carrier(void *argument) {
    const struct hold_request *request = argument;
    long tid = hold_existing_carrier(request->id, request->hold);
    if (tid)
        return tid;
    struct carrier *dedicated_carrier = carrier_spawn(CARRIER_DEDICATED, serve_owner);
    if (!dedicated_carrier)
        return -EAGAIN;
    struct thread *thread = thread_lock_by_id(request->id);
    if (!thread) {
        dedicated_carrier_stop(dedicated_carrier);
        return -ESRCH;
    }
    store_relaxed(&thread->sched.carrier_holds, request->hold);
    store_release(&dedicated_carrier->sched.owner_thread, thread);
    thread->sched.dedicated_carrier = dedicated_carrier;
    tid = dedicated_carrier->tid;
    lock_release(&thread->lock);
    return tid;
}

long binding_hold_carrier(int id, enum carrier_hold hold) {
    return hold_existing_carrier(id, hold)
               ?: monitor_call(create_dedicated_carrier, &(struct hold_request){id, hold});
}

void binding_release_carrier(int id, enum carrier_hold hold) {
    struct thread *thread = thread_lock_by_id(id);
    if (!thread)
        return;
    struct carrier *dedicated_carrier = thread->sched.dedicated_carrier;
    int tid = dedicated_carrier ? dedicated_carrier->tid : 0;
    bool stopped = drop_hold(thread, hold);
    lock_release(&thread->lock);
    if (stopped)
        carrier_wait_for_exit(tid);
    else if (dedicated_carrier && dedicated_carrier != carrier_self())
        carrier_wake(dedicated_carrier);
}

long binding_assign_carrier(int id) { return binding_hold_carrier(id, HOLD_FOR_LIFE); }

long binding_run_on_dedicated(struct thread *self) {
    long tid = binding_assign_carrier(self->id);
    if (tid > 0)
        thread_migrate_to_dedicated(self);
    return tid;
}

long binding_borrow_dedicated(struct thread *self) {
    long tid = binding_hold_carrier(self->id, HOLD_FOR_MIGRATION | HOLD_FOR_CHILDREN);
    if (tid > 0) {
        thread_migrate_to_dedicated(self);
        binding_release_carrier(self->id, HOLD_FOR_MIGRATION);
    }
    return tid;
}

COLD long bind_thread(int id, enum binding binding, const char *reason) {
    long tid = binding_assign_carrier(id);
    if (tid < 0)
        return tid;
    struct thread *thread = thread_lock_by_id(id);
    if (!thread)
        return -ESRCH;
    bool changed = thread->sched.binding == UNBOUND;
    if (binding > thread->sched.binding) {
        thread->sched.binding_reason = reason;
        store_seq_cst(&thread->sched.binding, binding);
    }

    /* Under the lock, so that the record cannot pass to another. */
    if (changed && thread != thread_self())
        thread_interrupt(thread, WORK_MIGRATE);
    lock_release(&thread->lock);
    if (thread == thread_self() && (changed || !thread_is_bound_in_place(thread))) {
        binding_complete(thread);
        trace_hooks.on_binding(thread);
    }
    return tid;
}

/* With this many threads bound by inheritance, the user should know where the gain has gone. */
constexpr unsigned MANY_INHERITED_BINDINGS = 100;

/* The child's kernel thread must come from the parent's, to inherit what that has become. */
COLD long binding_inherit(struct thread *child, struct thread *parent) {
    thread_migrate_to_dedicated(parent);
    struct carrier *dedicated_carrier = carrier_spawn(CARRIER_DEDICATED, dedicated_carrier_run);
    if (!dedicated_carrier)
        return carrier_self()->sched.spawn_error;
    child->sched.dedicated_carrier = dedicated_carrier;
    child->sched.carrier_holds = HOLD_FOR_LIFE;
    child->sched.binding = BOUND_HERITABLE;
    child->sched.binding_reason = parent->sched.binding_reason;
    child->sched.migrating = true;
    child->sched.pending_work = WORK_MIGRATE;
    store_release(&dedicated_carrier->sched.owner_thread, child);
    static PER_ACTIVATION unsigned inherited_count;
    if (fetch_add(&inherited_count, 1) == MANY_INHERITED_BINDINGS || parent == get_main_thread()) {
        char bytes[160];
        struct text reason = TEXT_IN(bytes);
        text_add(&reason, "new threads inherit their creator's ");
        text_add(&reason, parent->sched.binding_reason);
        log_using_kernel_threads(bytes);
    }
    return 0;
}

void thread_become_kernel_thread(struct thread *self) {
    store_relaxed(&self->sched.binding, BOUND);
    store_seq_cst(&self->sched.pending_work, 0);
}

struct carrier *binding_detach_carrier(struct thread *thread) {
    lock_acquire(&thread->lock);
    struct carrier *dedicated_carrier = thread->sched.dedicated_carrier;
    thread->sched.binding = UNBOUND;
    thread->sched.dedicated_carrier = nullptr;
    lock_release(&thread->lock);
    return dedicated_carrier;
}

void binding_complete(struct thread *self) {
    thread_migrate_to_dedicated(self);
    if (self != get_main_thread())
        kernel(prctl, PR_SET_NAME, self->name);
    sched_callbacks.install_kernel_state(self);
}

static struct carrier *find_carrier(int tid) {
    carriers_for_each(carrier)
        if (tid > 0 && load_relaxed(&carrier->tid) == tid)
            return carrier;
    return nullptr;
}

int binding_find_owner_id(int tid) {
    struct carrier *carrier = find_carrier(tid);
    struct thread *owner_thread = carrier ? load_acquire(&carrier->sched.owner_thread) : nullptr;
    return owner_thread && load_relaxed(&owner_thread->sched.dedicated_carrier) == carrier
               ? load_relaxed(&owner_thread->id)
               : 0;
}

bool is_carrier_id(int tid) {
    struct carrier *carrier = find_carrier(tid);
    return carrier && carrier->sched.role != CARRIER_DEDICATED;
}

int thread_get_proxy_tid(int id) {
    struct thread *thread = is_virtual_id(id) ? thread_lock_by_id(id) : nullptr;
    if (!thread)
        return id;
    const struct carrier *dedicated_carrier = thread->sched.dedicated_carrier;
    bool is_lasting = dedicated_carrier && thread->sched.carrier_holds & HOLD_FOR_LIFE;
    int tid = is_lasting ? dedicated_carrier->tid : monitor->tid;
    lock_release(&thread->lock);
    return tid;
}
