#include "runtime/futex/robust.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/carrier.h"

#include <linux/futex.h>

constexpr uintptr_t INHERITS_PRIORITY = 1; /* the low bit of a link */

void robust_list_register(const struct thread *self) {
    kernel(set_robust_list, self->futex.robust_list, sizeof(struct robust_list_head));
}

/* False if the word is invalid, which ends the kernel's walk too. */
typedef bool lock_visitor(const struct thread *self, uintptr_t entry, long offset, bool is_pending,
                          robust_waker *wake);

static bool release_lock(const struct thread *self, uintptr_t entry, long offset, bool is_pending,
                         robust_waker *wake) {
    uint32_t *word = (uint32_t *)((entry & ~INHERITS_PRIORITY) + offset);
    bool needs_wake = !(entry & INHERITS_PRIORITY);
    /* A lock in shared memory holds the id of the thread's dedicated carrier. */
    int real_id = self->sched.dedicated_carrier ? self->sched.dedicated_carrier->tid : self->id;
    if ((uintptr_t)word % sizeof *word)
        return false;
    for (long seen; (seen = machine_load_word(word)) >= 0;) {
        int owner_id = (int)(seen & FUTEX_TID_MASK);
        if (needs_wake && is_pending && !owner_id)
            wake(word, 1); /* it exited between its unlock and its wake */
        if (owner_id != self->id && owner_id != real_id)
            return true;
        long replaced =
            machine_compare_exchange_word(word, seen, (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
        if (needs_wake && replaced == seen && seen & FUTEX_WAITERS)
            wake(word, 1);
        if (replaced == seen || replaced < 0)
            return replaced == seen;
    }
    return false;
}

static bool transfer_lock(const struct thread *owner, uintptr_t entry, long offset, bool,
                          robust_waker *) {
    uint32_t *word = (uint32_t *)((entry & ~INHERITS_PRIORITY) + offset);
    uint32_t tid = owner->sched.dedicated_carrier->tid;
    long seen;
    while ((seen = machine_load_word(word)) >= 0 && (seen & FUTEX_TID_MASK) == owner->id)
        machine_compare_exchange_word(word, seen, (seen & ~FUTEX_TID_MASK) | tid);
    return seen >= 0;
}

static void visit_locks(const struct thread *self, lock_visitor *visit, robust_waker *wake) {
    struct robust_list_head head;
    if (!self->futex.robust_list || !copy_in(&head, self->futex.robust_list))
        return;
    uintptr_t pending = (uintptr_t)head.list_op_pending;
    uintptr_t entry = (uintptr_t)head.list.next;
    for (int count = 0; count < ROBUST_LIST_LIMIT; count++) {
        uintptr_t next;
        if (entry == (uintptr_t)self->futex.robust_list ||
            !copy_in(&next, entry & ~INHERITS_PRIORITY))
            break;
        if (entry != pending && !visit(self, entry, head.futex_offset, false, wake))
            return;
        entry = next;
    }
    if (pending)
        visit(self, pending, head.futex_offset, true, wake);
}

void robust_release_all(const struct thread *self, robust_waker *wake) {
    visit_locks(self, release_lock, wake);
}

void robust_transfer_to_carrier(const struct thread *owner) {
    visit_locks(owner, transfer_lock, nullptr);
}
