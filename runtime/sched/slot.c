#include "runtime/sched/slot.h"

#include "runtime/base/allocator.h"

PER_ACTIVATION struct slots slots;

bool slots_start(void) {
    slots.groups = memory_alloc_permanent(MAX_GROUPS * sizeof *slots.groups);
    return slots.groups;
}

struct slot *slot_create(struct slot_group *group) {
    struct slot *slot = memory_alloc_permanent(sizeof *slot);
    if (!slot)
        return nullptr;
    struct slot **link = &group->first;
    for (; *link; link = &(*link)->next)
        slot->rank++;
    slot->group = group;
    slot->index = fetch_add(&slots.count, 1);
    store_seq_cst(link, slot);
    return slot;
}

void slot_arm_timer(struct slot *slot, struct thread *thread, nanos deadline) {
    lock_acquire(&slot->timer_lock);
    wheel_add(&slot->timers, &thread->sched.timer, deadline);
    lock_release(&slot->timer_lock);
}

void slot_cancel_timer(struct slot *slot, struct thread *thread) {
    lock_acquire(&slot->timer_lock);
    wheel_remove(&slot->timers, &thread->sched.timer);
    lock_release(&slot->timer_lock);
}

void slot_expire_timers(struct slot *slot, nanos now, struct batch *woken) {
    if (wheel_get_next_deadline(&slot->timers) > now)
        return;
    struct list due = {};
    lock_acquire(&slot->timer_lock);
    if (unlikely(now == NEVER))
        wheel_expire_all(&slot->timers, &due);
    else
        wheel_expire(&slot->timers, now, &due);
    list_for_each(struct timer, timer, &due)
        thread_unpark(CONTAINER_OF(timer, struct thread, sched.timer), woken);
    lock_release(&slot->timer_lock);
}
