/* thread_record.h: converts a struct thread, live or copied from a core file, to a record. */
#pragma once

#include "runtime/trace/protocol.h"

/* Follows no pointer. `carrier` is the one on which `thread` is mounted, or nullptr. */
static inline void thread_record_fill(struct thread_record *record, const struct thread *thread,
                                      const struct carrier *carrier) {
    *record = (struct thread_record){.park_cause = -1, .call = -1, .descriptor.number = -1};
    record->id = load_relaxed(&thread->id);
    record->state = load_acquire(&thread->sched.state);
    record->is_bound = load_acquire(&thread->sched.binding) != UNBOUND;
    record->exit_word = (uintptr_t)load_relaxed(&thread->futex.exit_word);
    __builtin_memcpy(record->name, thread->name, sizeof record->name);
    record->carrier = carrier ? load_relaxed(&carrier->tid) : 0;
    if (carrier && load_acquire(&carrier->sched.kernel_call))
        record->call = (int)load_relaxed(&carrier->sched.kernel_number);
    if (record->state != PARKED && load_relaxed(&thread->sched.permit) != SLEEPING_FOR_PERMIT)
        return;
    uintptr_t object = load_relaxed(&thread->sched.park_object);
    int cause = record->park_cause = load_relaxed(&thread->sched.park_cause);
    record->since = load_relaxed(&thread->sched.parked_at);
    record->deadline = load_relaxed(&thread->sched.park_deadline);
    if (cause == PARK_READ || cause == PARK_WRITE || cause == PARK_POLL)
        record->descriptor.number = (int)object;
    if (cause == PARK_FUTEX)
        record->futex = object;
}
