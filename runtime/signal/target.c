#include "runtime/signal/target.h"

#include "runtime/base/platform.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/action.h"

constexpr unsigned CHILD_TABLE_SIZE = 256;

PER_ACTIVATION signal_set exclusive_signals;
static PER_ACTIVATION int last_target_ids[LAST_SIGNAL + 1];
static PER_ACTIVATION struct {
    int pid, parent_id;
} children[CHILD_TABLE_SIZE];

static struct thread *lock_if_accepting(int id, int number) {
    struct thread *thread = id ? thread_lock_by_id(id) : nullptr;
    if (!thread || signal_is_accepted_by(thread, number))
        return thread;
    lock_release(&thread->lock);
    return nullptr;
}

static struct thread *scan_for_target(int number) {
    last_target_ids[number] = 0;
    fetch_or(&exclusive_signals, SIGNAL_BIT(number));
    threads_for_each(thread) {
        struct thread *target =
            signal_is_accepted_by(thread, number) ? lock_if_accepting(thread->id, number) : nullptr;
        if (target) {
            last_target_ids[number] = target->id;
            fetch_and(&exclusive_signals, ~SIGNAL_BIT(number));
            return target;
        }
    }
    return nullptr;
}

struct thread *signal_lock_target(int number, int preferred_id) {
    struct thread *target = lock_if_accepting(preferred_id, number)
                                ?: lock_if_accepting(process_id, number)
                                   ?: lock_if_accepting(last_target_ids[number], number);
    return target || exclusive_signals & SIGNAL_BIT(number) ? target : scan_for_target(number);
}

void signal_add_target(const struct thread *thread, signal_set accepted) {
    if (thread->id == process_id)
        return;
    signals_for_each(number, accepted & exclusive_signals) {
        if (last_target_ids[number] != thread->id && thread_find_by_id(last_target_ids[number]))
            fetch_and(&exclusive_signals, ~SIGNAL_BIT(number));
        last_target_ids[number] = thread->id;
    }
}

void signal_note_child(int pid, const struct thread *parent) {
    store_relaxed(&children[pid % CHILD_TABLE_SIZE].pid, pid);
    store_relaxed(&children[pid % CHILD_TABLE_SIZE].parent_id, parent->id);
}

int signal_get_parent_id(int pid) {
    unsigned index = (unsigned)pid % CHILD_TABLE_SIZE;
    return load_relaxed(&children[index].pid) == pid ? load_relaxed(&children[index].parent_id) : 0;
}
