#include "runtime/fallback/translation.h"

#include "runtime/base/platform.h"
#include "runtime/fallback/proxy_lock.h"
#include "runtime/fallback/resumption.h"
#include "runtime/fallback/thread_ids.h"
#include "runtime/futex/priority_inheritance.h"
#include "runtime/futex/robust.h"
#include "runtime/futex/syscalls.h"
#include "runtime/memory/shared_memory.h"
#include "runtime/memory/syscalls.h"
#include "runtime/process/lifecycle.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/thread_clock.h"

#include <asm/sockios.h>
#include <fcntl.h>
#include <linux/futex.h>

/* From an id that glibc holds. */
static int get_virtual_id(int id) {
    return libc_holds_real_ids() ? binding_find_owner_id(id) ?: id : id;
}

/* Zero if no virtual thread was ever started. */
static int get_own_id(void) {
    const uint32_t *word = get_tid_word();
    return word ? get_virtual_id((int)*word) : 0;
}

void fallback_translate_owner(uint32_t *owner) {
    for (long seen; (seen = machine_load_word(owner)) > 0;) {
        int tid = fallback_get_real_id((int)(seen & FUTEX_TID_MASK));
        if (!tid || compare_exchange(owner, seen, (seen & ~FUTEX_TID_MASK) | tid))
            return;
    }
}

static long call_raw_with(const struct call *call, int index, long value) {
    struct call changed = *call;
    changed.arg[index] = value;
    return kernel_call_words(changed.words);
}

static void wake_in_kernel(uint32_t *word, long max_count) {
    kernel(futex, word, FUTEX_WAKE, max_count);
}

long fallback_futex(struct call *call) {
    uint32_t *word = (uint32_t *)call->arg[0];
    int operation = (int)call->arg[1];
    if (is_real_id_request(call))
        return fallback_get_real_id(get_own_id());
    int command = operation & ~FUTEX_PRIVATE_FLAG;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return proxy_lock_has_waiters(word, operation) ? -EINVAL : CALL_PASS_THROUGH;
    if (!is_futex_pi_operation(operation) || call->arg[0] % sizeof *word)
        return CALL_PASS_THROUGH;
    if (libc_holds_real_ids() || (!(operation & FUTEX_PRIVATE_FLAG) && is_shared_memory(word))) {
        fallback_translate_owner(word);
        return CALL_PASS_THROUGH;
    }
    return (operation & FUTEX_CMD_MASK) == FUTEX_UNLOCK_PI
               ? proxy_lock_release(word, get_own_id())
               : proxy_lock_acquire(word, get_own_id(), operation, call->arg[3]);
}

/* A thread that the fallback caught at its start registers its list only now. */
long fallback_set_robust_list(struct call *call) {
    long error = call_raw(call);
    struct thread *self = thread_find_by_id(get_own_id());
    if (!error && self)
        robust_list_remember(self, (void *)call->arg[0]);
    return error;
}

/* From glibc 2.43 a thread clears its id before it exits. Its TLS still leads to its record. */
static int get_exiting_id(void) {
    bool has_record = machine_locate_tls(machine_get_thread_pointer())->registers;
    return get_own_id() ?: has_record ? thread_of_caller()->id : 0;
}

long fallback_exit([[maybe_unused]] struct call *call) {
    struct thread *self = thread_find_by_id(get_exiting_id());
    if (self) {
        robust_release_all(self, wake_in_kernel);
        store_release(&self->alive, false);
    }
    return CALL_PASS_THROUGH;
}

long fallback_clock_gettime(struct call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    int id = clock_get_thread_id(clock);
    const struct thread *thread =
        id < 0 ? nullptr : thread_find_by_id(get_virtual_id(id) ?: get_own_id());
    if (!thread)
        return CALL_PASS_THROUGH;
    struct timespec *time = (struct timespec *)call->arg[1];
    long error = call_raw_with(
        call, 0, clock_translate_to_task(clock, id ? thread->sched.dedicated_carrier->tid : 0));
    if (!error)
        cpu_time_convert(thread, clock, time);
    return error;
}

long fallback_getrusage(struct call *call) {
    struct thread *self =
        (int)call->arg[0] == RUSAGE_THREAD ? thread_find_by_id(get_own_id()) : nullptr;
    long error = kernel_call_words(call->words);
    if (!error && self)
        cpu_usage_convert(self, (struct rusage *)call->arg[1]);
    return error;
}

/* For an argument that points to one or two ints, the last an id. The kernel validates it first. */
static long translate_indirect_id(struct call *call, int index, int count) {
    long result = kernel_call_words(call->words);
    const int *ints = (const int *)call->arg[index];
    bool refused = (result == -ESRCH || result == -EPERM) && ints;
    int tid = refused ? fallback_get_real_id(ints[count - 1]) : 0;
    return tid ? call_raw_with(call, index, (long)(int[]){count > 1 ? ints[0] : tid, tid}) : result;
}

static long translate_ids(const struct call *call, unsigned arguments) {
    struct call translated = *call;
    bool has_virtual_id = false;
    for (; arguments; arguments &= arguments - 1) {
        long *id = &translated.arg[get_argument_index(arguments)];
        int tid = fallback_get_real_id((int)*id);
        has_virtual_id |= tid != 0;
        *id = tid ?: *id;
    }
    return has_virtual_id ? call_raw(&translated) : CALL_PASS_THROUGH;
}

long fallback_ioctl(struct call *call) {
    int request = (int)call->arg[1];
    return request == FIOSETOWN || request == SIOCSPGRP ? translate_indirect_id(call, 2, 1)
                                                        : CALL_PASS_THROUGH;
}

long fallback_fcntl(struct call *call) {
    int command = (int)call->arg[1];
    if (command == F_SETOWN_EX)
        return translate_indirect_id(call, 2, 2);
    return command == F_SETOWN ? translate_ids(call, ARG(2)) : CALL_PASS_THROUGH;
}

long fallback_capabilities(struct call *call) { return translate_indirect_id(call, 0, 2); }

long fallback_translate_clock(struct call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    int tid = fallback_get_real_id(clock_get_thread_id(clock));
    if (tid)
        call->arg[0] = clock_translate_to_task(clock, tid);
    if (call->number != SYS_timer_create)
        return tid ? call_raw(call) : CALL_PASS_THROUGH;
    /* The kernel validates the pointer first. */
    long result = call_raw(call);
    if (result != -EINVAL || !call->arg[1])
        return result;
    struct sigevent event = *(const struct sigevent *)call->arg[1];
    event._sigev_un._tid =
        event.sigev_notify & SIGEV_THREAD_ID ? fallback_get_real_id(event._sigev_un._tid) : 0;
    return event._sigev_un._tid ? call_raw_with(call, 1, (long)&event) : result;
}

long fallback_gettid([[maybe_unused]] struct call *call) {
    return kernel(gettid) == fallback_get_real_id(get_own_id()) ? get_own_id() : CALL_PASS_THROUGH;
}

long fallback_set_tid_address(struct call *call) {
    long tid = call_raw(call);
    return tid == fallback_get_real_id(get_own_id()) ? get_own_id() : tid;
}

long fallback_mmap(struct call *call) { return mapping_create(call, call_raw); }
long fallback_mremap(struct call *call) { return mapping_move(call, call_raw); }

/* A filter may forbid the call that would tell the segment's size. */
long fallback_shmat([[maybe_unused]] struct call *call) {
    shared_memory_assume_all();
    return CALL_PASS_THROUGH;
}

long fallback_after_resumption([[maybe_unused]] struct call *call) {
    resumption_wait_for_blocked_calls();
    return CALL_PASS_THROUGH;
}

long fallback_translate_call(struct call *call) {
    if (call->row->after_fallback)
        return call->row->after_fallback(call);
    if (call->row->path)
        return fallback_translate_path(call);
    return translate_ids(call, call_get_thread_id_index(call) < 0 ? 0 : call->row->thread_ids);
}
