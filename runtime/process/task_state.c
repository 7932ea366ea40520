#include "runtime/process/task_state.h"

#include "runtime/base/platform.h"
#include "runtime/futex/io_uring.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/process/privileges.h"
#include "runtime/process/syscalls.h"
#include "runtime/process/task_limit.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/sched/parallelism.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/syscalls.h"

#include <linux/perf_event.h>
#include <sched.h>

constexpr unsigned MAX_THREADS_TO_BIND = 16;

struct broadcast {
    const long *words;
    struct carrier *except;
    bool bound_too;
};

static long run_broadcast(void *argument) {
    const struct broadcast *broadcast = argument;
    return carriers_broadcast(broadcast->words, broadcast->except, broadcast->bound_too);
}

/* If only some take the change, glibc ends the process rather than leave it half privileged. */
static void repeat_on_other_carriers(struct call *call, bool bound_too) {
    if (monitor_call(run_broadcast, &(struct broadcast){call->words, carrier_self(), bound_too}))
        return;
    registers_divert_to(call->registers, platform.abort);
    syscall_exit(call->registers);
}

static bool bind_all_but_main(const char *reason) {
    for (bool again = true; again;) {
        again = false; /* one of them may have started another */
        if (count_live_threads() > MAX_THREADS_TO_BIND + 1)
            return false;
        threads_for_each(thread) {
            if (thread == get_main_thread() ||
                load_seq_cst(&thread->sched.binding) == BOUND_HERITABLE)
                continue;
            if (bind_thread(thread->id, BOUND_HERITABLE, reason) == -EAGAIN)
                return false;
            again = true;
        }
    }
    return true;
}

long change_own_thread(struct call *call, enum change change, const char *reason) {
    struct thread *self = call->self;
    bool is_unbound_main = self == get_main_thread() && self->sched.binding != BOUND_HERITABLE;
    if (is_unbound_main && !(change & REPEATABLE) && fallback_request_temporary(self))
        return RESTART_ALWAYS;
    if (binding_borrow_dedicated(self) < 0)
        return -ENOMEM;
    long result = kernel_call_words(call->words);
    if (is_error(result))
        return result;
    if (is_unbound_main && change & REPEATABLE && bind_all_but_main(reason)) {
        repeat_on_other_carriers(call, false);
        if (call->number == SYS_sched_setaffinity)
            pool_set_parallelism(parallelism_get_usable());
        pool_request(slots.groups);
        return result;
    }
    bind_thread(self->id, BOUND_HERITABLE, reason);
    if (change & PRIVILEGES) {
        self->process.privileges_changed = true;
        privileges_check_carriers();
    }
    return result;
}

long sys_change_task(struct call *call) {
    bool is_query = call->number == SYS_personality && (unsigned)call->arg[0] == -1U;
    bool repeatable = call->number == SYS_personality || call->number == SYS_set_mempolicy;
    return is_query ? call_kernel(call)
                    : change_own_thread(call, repeatable ? REPEATABLE : 0, call->row->name);
}

long sys_change_privileges(struct call *call) {
    struct {
        unsigned version;
        int id;
    } header;
    if ((call->number == SYS_setfsuid || call->number == SYS_setfsgid) && (int)call->arg[0] == -1)
        return call_kernel(call); /* a query */
    if (call->number != SYS_capset || !copy_in(&header, call->arg[0]))
        return change_own_thread(call, PRIVILEGES, "privileges");
    long original = call->arg[0];
    header.id = header.id == call->self->id ? 0 : header.id;
    call->arg[0] = (long)&header;
    unsigned requested_version = header.version;
    long result = change_own_thread(call, PRIVILEGES | REPEATABLE, "capabilities");
    call->arg[0] = original;
    /* The kernel answers a version that it does not know with its own. */
    return header.version == requested_version || copy_out(original, &header.version) ? result
                                                                                      : -EFAULT;
}

/* glibc's setuid changes every thread. The bare system call changes one. */
long sys_set_credentials(struct call *call) {
    uintptr_t caller = call->registers->instruction_pointer;
    if (!range_contains(platform.libc_text, caller) ||
        range_contains(platform.libc_syscall, caller))
        return change_own_thread(call, PRIVILEGES, "user or group");
    if (call->number == SYS_setuid || call->number == SYS_setreuid || call->number == SYS_setresuid)
        task_limit_prepare_for_new_user();
    long result = kernel_call_words(call->words);
    if (!result)
        repeat_on_other_carriers(call, true);
    fallback_set_deferred(call->self, false);
    return result;
}

long sys_change_namespaces(struct call *call) {
    if (call->number == SYS_unshare && call->arg[0] & CLONE_FILES)
        return call_restart_after_fallback(call, "a thread takes a descriptor table of its own");
    return change_own_thread(call, PRIVILEGES, "namespaces");
}

/* Returns the dedicated carrier's id, or an error. */
static long bind_for_call(const struct call *call, int id, enum binding binding) {
    long tid = bind_thread(id, binding, call->row->name);
    return tid == -EAGAIN ? -ENOMEM : tid;
}

static long bind_caller(const struct call *call) {
    long tid = bind_for_call(call, call->self->id, BOUND);
    if (tid > 0 && call->self != get_main_thread())
        call->self->process.waits_for_carrier_exit = true;
    return MIN(tid, 0);
}

static bool is_inherited_counter(const struct call *call) {
    struct perf_event_attr attributes = {};
    return machine_copy(&attributes, (void *)call->arg[0], PERF_ATTR_SIZE_VER0) &&
           attributes.inherit;
}

/* A counter follows its target, and PR_TASK_PERF_EVENTS_DISABLE finds it through its creator. */
long sys_perf_event_open(struct call *call) {
    long tid = bind_caller(call);
    int id = (int)call->arg[1] ?: call->self->id;
    if (!tid && !(call->arg[4] & PERF_FLAG_PID_CGROUP) && thread_find_by_id(id))
        tid = bind_for_call(call, id, is_inherited_counter(call) ? BOUND_HERITABLE : BOUND);
    long fd = tid < 0 ? tid : call_kernel_with(call, 1, tid ?: call->arg[1]);
    descriptor_created(fd, KIND_UNKNOWN);
    return fd;
}

long sys_bind_task(struct call *call) {
    if (io_uring_call_may_use_futexes(call))
        return call_restart_on_kernel_thread(IO_URING_FUTEX_REASON);
    if (io_uring_call_may_submit(call, io_uring_opcode_may_change_descriptor))
        return call_restart_on_kernel_thread("the program may close descriptors through io_uring");
    long error = bind_caller(call);
    if (error)
        return error;
    if (call->number == SYS_io_uring_enter)
        return sys_wait_with_mask(call);
    long result = call_kernel_with_real_ids(call);
    if (call->number == SYS_io_uring_setup) {
        io_uring_note_setup(call, result);
        descriptor_created(result, KIND_UNKNOWN);
    }
    return result;
}
