#include "runtime/fallback/transition.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/log.h"
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/fallback/proxy_lock.h"
#include "runtime/fallback/resumption.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/futex/robust.h"
#include "runtime/io/descriptor.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/poller.h"
#include "runtime/memory/stack.h"
#include "runtime/process/id_lease.h"
#include "runtime/process/lifecycle.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/forwarding_state.h"
#include "runtime/signal/routing.h"

#include <fcntl.h>
#include <unistd.h>

const char *fallback_reason;

/* Interrupts the threads that are not waiting yet. Returns how many are, or 0 if some are not. */
static unsigned count_joined_threads(void) {
    unsigned joined_count = 0;
    bool complete = assign_dedicated_carriers();
    threads_for_each(thread) {
        if (load_acquire(&thread->fallback.joined) || fallback_join_suspended(thread)) {
            joined_count++;
            continue;
        }
        complete = false;
        lock_acquire(&thread->lock);
        if (thread->alive && thread->sched.dedicated_carrier &&
            !(thread->sched.pending_work & WORK_FALLBACK))
            thread_interrupt(thread, WORK_FALLBACK);
        lock_release(&thread->lock);
    }
    return complete ? joined_count : 0;
}

static bool outlives_fallback(const struct carrier *carrier) {
    const struct thread *owner_thread = carrier->sched.owner_thread;
    return carrier == carrier_self() || (owner_thread && owner_thread->alive &&
                                         owner_thread->sched.dedicated_carrier == carrier);
}

/* Such a carrier has forbidden kicks, with none pending. */
static bool is_suspended(const struct carrier *carrier) {
    return carrier->sched.owner_thread && carrier->sched.owner_thread->fallback.joined_suspended;
}

static void end_other_carriers(void) {
    pool_close();
    /* Until then one may still start another, which the scan would miss. */
    for (unsigned rounds = 0; load_seq_cst(&pool.carriers); spin_once(&rounds))
        groups_for_each(group)
            poller_notify(group->index);
    carriers_for_each(carrier) {
        int tid = load_acquire(&carrier->tid);
        unsigned rounds = 0;
        if (outlives_fallback(carrier)) {
            /* The program's own action for the kick must never see one of ours. */
            if (!is_suspended(carrier))
                carrier_wait_for_kick(carrier);
        } else if (tid == process_id) {
            dedicated_carrier_stop(carrier);
        } else if (tid) {
            while (load_acquire(&carrier->tid))
                spin_once(&rounds);
            carrier_wait_for_exit(tid);
        }
    }
}

/* Puts the same file of another task at `fd`, with the flags and the offset that it has. */
static void reopen_for_task(int fd, enum descriptor_kind kind, int tid) {
    char bytes[48];
    struct text path = TEXT_IN(bytes);
    text_add_task_directory(&path, tid, kind == KIND_PROCESS_STAT);
    text_add(&path, thread_file_get_suffix(kind));
    long flags = kernel(fcntl, fd, F_GETFL);
    long offset = kernel(lseek, fd, 0, SEEK_CUR);
    long on_exec = kernel(fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    long reopened = kernel(openat, AT_FDCWD, bytes, flags);
    if (reopened < 0)
        return;
    kernel(lseek, reopened, offset, SEEK_SET);
    kernel(dup3, reopened, fd, on_exec);
    kernel(close, reopened);
}

/* Threads' open files in /proc are mostly the monitor's, and would end with it. */
static void reopen_proc_files(void) {
    for (int fd = 0; fd < (int)descriptors_get_end(); fd++) {
        const struct descriptor *file = descriptor_peek(fd);
        int tid =
            file && is_thread_file_kind(file->kind) ? fallback_get_real_id(file->thread_id) : 0;
        if (tid)
            reopen_for_task(fd, file->kind, tid);
    }
}

static void give_libc_real_ids(void) {
    threads_for_each(thread) {
        uint32_t *word = thread_get_tid_word(thread);
        if (word && *word == (uint32_t)thread->id)
            *word = thread->sched.dedicated_carrier->tid;
        robust_transfer_to_carrier(thread);
    }
}

bool fallback_advance(void) {
    /* The first scan can miss a thread that is created during it. Its parent was not waiting then.
     */
    unsigned joined_count = count_joined_threads() ? count_joined_threads() : 0;
    if (!joined_count)
        return false;
    const char *reason = fallback_get_reason();
    end_other_carriers();
    trace_hooks.on_fallback(reason);
    bool has_virtual_ids = joined_count > 1 || !get_main_thread()->alive;
    if (has_virtual_ids)
        id_lease_detach();
    internal_fds_close();
    reopen_proc_files();
    stacks_dissolve();
    signal_actions_restore(true);
    signals_flush_requeued(~0UL);
    if (reason && platform.on_fallback)
        platform.on_fallback();
    if (reason)
        log_using_kernel_threads(reason);
    fallback_reason = reason;
    bool translating = has_virtual_ids || internal_fds_have_duplicates() ||
                       get_main_thread()->fallback.joined_suspended;
    if (translating) {
        memory_share_with_children();
        proxy_locks_start();
    } else {
        cpu_usage_retain(get_main_thread());
    }
    runtime_mode = translating ? MODE_FALLBACK : MODE_INACTIVE;
    if (libc_holds_real_ids())
        give_libc_real_ids();
    resumption_lead();
    return true;
}

long fallback_join(struct thread *self, long result) {
    if (self->fallback.joined)
        return resumption_wait(self, result);
    signal_take_from_carrier(self);
    thread_migrate_to_dedicated(self);
    signal_mask_carrier(~CARRIER_SIGNALS);
    store_release(&self->fallback.joined, true);
    monitor_notify();
    return resumption_wait(self, result);
}
