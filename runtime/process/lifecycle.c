#include "runtime/process/lifecycle.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/base/trace_point.h"
#include "runtime/futex/priority_inheritance.h"
#include "runtime/futex/robust.h"
#include "runtime/futex/wait_queue.h"
#include "runtime/memory/stack.h"
#include "runtime/process/main_thread.h"
#include "runtime/process/privileges.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/routing.h"

#include <limits.h>
#include <linux/futex.h>

/* From the thread pointer. It is the same in every control block, and clone shows it. */
static PER_ACTIVATION ptrdiff_t id_offset;

/* Set when main has exited: from then on, the last thread to end must end the process. */
static PER_ACTIVATION bool main_has_exited;
static PER_ACTIVATION int exit_status; /* as on Linux, that of the last thread to exit */

static PER_ACTIVATION struct {
    struct lock lock;
    struct batch threads;
} unreclaimed;

static uint32_t *locate_tid_word(char *thread_pointer) {
    ptrdiff_t offset = load_relaxed(&id_offset);
    return offset ? (uint32_t *)(thread_pointer + offset) : nullptr;
}

uint32_t *get_tid_word(void) { return locate_tid_word(machine_get_thread_pointer()); }

uint32_t *thread_get_tid_word(const struct thread *thread) {
    return locate_tid_word(thread->sched.continuation.thread_pointer);
}

struct process_callbacks process_callbacks;

static void inherit_state(struct thread *child, const struct thread *parent) {
    thread_reset(child);
    __builtin_memcpy(child->name, parent->name, sizeof child->name);
    child->process.started_at = clock_read(CLOCK_MONOTONIC_COARSE);
    child->process.privileges_changed = parent->process.privileges_changed;
    child->futex.robust_list = nullptr;
    signal_inherit_state(child, parent);
}

HOT long thread_spawn(struct thread *parent, const struct thread_origin *origin) {
    if (fallback_intercepts_spawn(parent))
        return RESTART_ALWAYS;
    if (parent->id == process_id)
        main_thread_prepare_to_spawn(parent);
    struct thread *child = registry_allocate();
    if (child)
        inherit_state(child, parent);
    else if (!registry_reserve_id() && !fallback_request("no thread ids can be leased"))
        return RESTART_ALWAYS;
    long error = child ? 0 : -EAGAIN;
    if (child && load_relaxed(&parent->sched.binding) == BOUND_HERITABLE)
        error = binding_inherit(child, parent);
    if (error) {
        if (child)
            registry_free(child);
        trace_event(submit_failed, parent->id, -error);
        return error;
    }
    if (unlikely(!load_relaxed(&id_offset))) {
        store_relaxed(&id_offset, (char *)origin->id_word - origin->thread_pointer);
        /* Main's is at the same offset as any thread's. From glibc 2.43 it is not the id. */
        char *exit_word =
            machine_get_thread_pointer() + ((char *)origin->exit_word - origin->thread_pointer);
        parent->futex.exit_word = parent->futex.exit_word ?: (uint32_t *)exit_word;
    }
    futex_reserve(registry_get_size());
    stack_attach_thread(child, (uintptr_t)origin->thread_pointer, origin->stack_pointer);
    thread_prepare_stack(child, registers_clone(&parent->registers, origin->stack_pointer),
                         origin->thread_pointer, process_callbacks.thread_entry);

    int id = child->id;
    child->futex.exit_word = origin->exit_word;
    copy_out(origin->id_word, &id); /* the kernel ignores a fault here too */
    store_release(&child->alive, true);
    trace_event(start, id, parent->id);
    scheduler_launch(child);
    return id;
}

COLD static void end_process_if_last(void) {
    threads_for_each(thread)
        return;
    trace_hooks.on_exit(0);
    kernel(exit_group, load_relaxed(&exit_status));
}

HOT void thread_end(struct thread *self, int status) {
    robust_release_all(self, futex_wake_for_exit);
    stack_detach_thread(self);
    if (thread_is_bound_in_place(self)) {
        kernel(set_robust_list, nullptr,
               sizeof(struct robust_list_head)); /* it may soon be freed */
        carrier_block_signals(~CARRIER_SIGNALS);
    }
    if (unlikely(self == get_main_thread() || load_relaxed(&main_has_exited))) {
        store_relaxed(&exit_status, status);
        store_seq_cst(&main_has_exited, true);
    }
    /* Reclamation with extra work must run on the carrier's stack, not the next thread's. */
    if (unlikely(signal_state_needs_release(self) || load_relaxed(&main_has_exited) ||
                 privileges_need_check()))
        carrier_end_round(carrier_self());
    /* Woken now, a joiner is what we switch to, and reclaims us before it reads the word. If it
     * runs elsewhere instead, this was a spurious wake-up, which a join must tolerate anyway. */
    if (self->futex.exit_word && carrier_holds_slot(carrier_self()))
        futex_wake(futex_get_shared_key(self->futex.exit_word), 1, FUTEX_BITSET_MATCH_ANY);
    trace_event(end, self->id, 0);
    thread_exit(self);
}

/* Stops the dedicated carrier of `thread`, which the monitor reclaims after that has exited. */
COLD static void defer_reclamation(struct thread *thread) {
    struct carrier *dedicated_carrier = binding_detach_carrier(thread);
    thread->process.waits_for_carrier_exit = false;
    thread->process.last_carrier_tid = dedicated_carrier->tid;
    lock_acquire(&unreclaimed.lock);
    batch_push(&unreclaimed.threads, thread);
    lock_release(&unreclaimed.lock);
    dedicated_carrier_stop(dedicated_carrier);
    monitor_notify();
}

HOT void thread_reclaim(struct thread *thread) {
    if (unlikely(thread->process.waits_for_carrier_exit)) {
        defer_reclamation(thread);
        return;
    }
    /* A joiner may free the stack from here on. One that finds no live thread finds the zero. */
    uint32_t *exit_word = thread->futex.exit_word;
    uint32_t zero = 0;
    lock_acquire(&thread->lock);
    bool cleared = exit_word && copy_out(exit_word, &zero);
    store_seq_cst(&thread->alive, false);
    lock_release(&thread->lock);
    pi_locks_release_abandoned(thread);
    if (cleared)
        futex_wake_for_exit(exit_word, INT_MAX);

    if (unlikely(signal_state_needs_release(thread)))
        signal_release_state(thread);
    if (unlikely(thread->sched.dedicated_carrier) && thread != get_main_thread())
        dedicated_carrier_stop(thread->sched.dedicated_carrier);
    cpu_usage_reset(thread);
    registry_free(thread);
    if (unlikely(load_seq_cst(&main_has_exited)))
        end_process_if_last();
    if (unlikely(privileges_need_check()))
        privileges_check_carriers();
}

nanos thread_reclaim_exited(nanos now) {
    constexpr nanos POLL_INTERVAL = 50 * MICROSECOND;
    struct batch due = {}, waiting = {};
    lock_acquire(&unreclaimed.lock);
    /* It last ran on its dedicated carrier, whose `tid` the kernel clears as for any thread. */
    for (struct thread *thread; (thread = batch_pop(&unreclaimed.threads));)
        batch_push(load_acquire(&thread->sched.carrier->tid) == thread->process.last_carrier_tid
                       ? &waiting
                       : &due,
                   thread);
    unreclaimed.threads = waiting;
    lock_release(&unreclaimed.lock);
    for (struct thread *thread; (thread = batch_pop(&due));)
        thread_reclaim(thread);
    return waiting.first ? now + POLL_INTERVAL : NEVER;
}
