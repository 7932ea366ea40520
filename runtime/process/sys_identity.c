/* sys_identity.c: a thread's id, capabilities and CPU time. */
#include "runtime/process/syscalls.h"

#include "runtime/sched/binding.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/thread_clock.h"

#include <linux/capability.h>

long sys_gettid(struct call *call) { return call->self->id; }

long sys_set_tid_address(struct call *call) {
    call->self->futex.exit_word = (uint32_t *)call->arg[0];
    return call->self->id;
}

long sys_capget(struct call *call) {
    struct __user_cap_header_struct header;
    if (!copy_in(&header, call->arg[0]) || !is_virtual_id(header.pid))
        return call_kernel(call);
    unsigned requested_version = header.version;
    header.pid = thread_get_proxy_tid(header.pid);
    long result = call_kernel_with(call, 0, (long)&header);
    /* The kernel answers a version that it does not know with its own. */
    return header.version == requested_version || copy_out(call->arg[0], &header.version) ? result
                                                                                          : -EFAULT;
}

long sys_read_clock(struct call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    int id = clock_get_thread_id(clock);
    struct thread *thread = id < 0 ? nullptr : thread_lock_by_id(id ?: call->self->id);
    if (!thread)
        return kernel_call_words(call->words);
    bool reads_time = call->number == SYS_clock_gettime;
    struct timespec time = timespec_from(reads_time ? cpu_time_read(thread, clock) : 0);
    lock_release(&thread->lock);
    if (!reads_time)
        return kernel(clock_getres, clock_translate_to_task(clock, 0), call->arg[1]);
    return copy_out(call->arg[1], &time) ? 0 : -EFAULT;
}

long sys_getrusage(struct call *call) {
    struct thread *self = call->self;
    if ((int)call->arg[0] != RUSAGE_THREAD)
        return call_kernel(call);
    if (unlikely(!self->sched.counted))
        cpu_usage_start_counting(self);
    long error = kernel(getrusage, RUSAGE_THREAD, call->arg[1]);
    if (error)
        return error;
    lock_acquire(&self->lock);
    cpu_usage_convert(self, (struct rusage *)call->arg[1]);
    lock_release(&self->lock);
    return 0;
}
