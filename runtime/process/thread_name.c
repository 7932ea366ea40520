#include "runtime/process/thread_name.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"

#include <linux/prctl.h>

static bool read_name(char name[THREAD_NAME_SIZE], long address, size_t length) {
    __builtin_memset(name, 0, THREAD_NAME_SIZE);
    for (size_t i = 0; i < MIN(length, THREAD_NAME_SIZE - 1UL); i++) {
        if (!copy_in(&name[i], address + i))
            return false;
        if (!name[i])
            break;
    }
    return true;
}

long thread_name_set(struct thread *thread, long address, size_t length) {
    char name[THREAD_NAME_SIZE];
    if (!read_name(name, address, length))
        return -EFAULT;
    lock_acquire(&thread->lock);
    __builtin_memcpy(thread->name, name, sizeof name);
    lock_release(&thread->lock);
    if (thread == thread_self() &&
        (thread == get_main_thread() || thread_is_bound_in_place(thread))) {
        thread_migrate_to_dedicated(thread);
        kernel(prctl, PR_SET_NAME, name);
    }
    return 0;
}

long thread_name_get(struct thread *self, long address) {
    if (self == get_main_thread()) {
        thread_migrate_to_dedicated(self); /* another thread may have renamed it, through /proc */
        kernel(prctl, PR_GET_NAME, self->name);
    }
    return copy_out(address, &self->name) ? 0 : -EFAULT;
}
