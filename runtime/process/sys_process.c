/* sys_process.c: the start and end of threads and processes. */
#include "runtime/base/platform.h"
#include "runtime/base/trace_hooks.h"
#include "runtime/futex/wait_queue.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/process/child.h"
#include "runtime/process/kernel_thread.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/proc_lookup.h"
#include "runtime/process/syscalls.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/carrier_loop.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/delivery.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/forwarding.h"

#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/wait.h>

constexpr uint64_t PTHREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND |
                                   CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
                                   CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;

/* clone3 accepts a larger structure than it knows, if the rest is zero. */
COLD static bool has_zero_tail(const char *arguments, size_t size) {
    char byte = 0;
    for (size_t i = sizeof(struct clone_args); i < size && !byte; i++)
        if (size > PAGE || !copy_in(&byte, arguments + i))
            return false;
    return !byte;
}

/* Any of the four calls, in the terms of clone3. False if the kernel will refuse it. */
static bool read_request(const struct call *call, struct clone_args *request) {
    const long *arg = call->arg;
    if (call->number == SYS_clone3) {
        request->set_tid = request->set_tid_size = request->cgroup = 0;
        return arg[1] >= CLONE_ARGS_SIZE_VER0 &&
               machine_copy(request, (void *)arg[0], MIN((size_t)arg[1], sizeof *request)) &&
               !request->stack == !request->stack_size &&
               !request->set_tid == !request->set_tid_size &&
               !(request->flags & CLONE_THREAD && request->exit_signal) &&
               (likely((size_t)arg[1] <= sizeof *request) || has_zero_tail((char *)arg[0], arg[1]));
    }
    if (call->number == SYS_clone)
        *request = (struct clone_args){.flags = (uint32_t)arg[0] & ~CSIGNAL,
                                       .pidfd = arg[2],
                                       .stack = arg[1],
                                       .parent_tid = arg[2],
                                       .child_tid = arg[3],
                                       .tls = arg[4]};
    else
        *request =
            (struct clone_args){.flags = call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0};
    return true;
}

struct child_start {
    struct registers registers;
    struct inheritance inheritance;
    bool shares_memory;
};

[[noreturn]] static void start_child(void *argument) {
    const struct child_start *start = argument;
    runtime_leave_in_child(&start->inheritance, start->shares_memory);
    machine_jump_with_mask(&start->registers, &start->inheritance.blocked);
}

/* The child starts on a stack of ours, whatever was asked for, and moves when it returns. */
static long clone_process(const struct call *call, struct clone_args *request,
                          struct child_start *start) {
    /* A forked child lacks the thread's record. The frozen signal actions guard these. */
    static struct child_start inherited_start;
    alignas(16) static char inherited_stack[RUNTIME_STACK_SIZE];
    long words[7];
    for (int i = 0; i < 7; i++)
        words[i] = call->words[i];
    request->stack = request->stack_size = 0;
    if (call->number == SYS_clone3)
        words[1] = (long)request, words[2] = (long)MIN((size_t)words[2], sizeof *request);
    else
        words[2] = 0;
    if (start->shares_memory)
        return machine_fork(words, start_child, start, nullptr);
    inherited_start = *start;
    return machine_fork(words, start_child, &inherited_start,
                        inherited_stack + sizeof inherited_stack);
}

/* Returns false if the thread has joined a fallback meanwhile. Kicks are excluded. */
static bool run_vfork(struct call *call, struct clone_args *request, struct child_start *start,
                      long *pid) {
    struct thread *self = call->self;
    futex_begin_vfork();
    kernel_thread_install(self);
    store_relaxed(&self->process.in_vfork, true);
    fallback_begin_suspension(self);
    *pid = clone_process(call, request, start);
    if (fallback_end_suspension(self))
        return false;
    store_relaxed(&self->process.in_vfork, false);
    kernel_thread_uninstall(self);
    futex_end_vfork();
    return true;
}

/* Keeps kicks from this carrier until carrier_accept_kicks. False if the call must restart. */
static bool exclude_kicks(const struct thread *self) {
    struct carrier *carrier = carrier_self();
    if (!carrier_forbid_kicks(carrier)) {
        carrier_kick(carrier); /* in case it was lost */
        return false;
    }
    if (!(load_seq_cst(&self->sched.pending_work) & ~WORK_YIELD))
        return true;
    carrier_accept_kicks(carrier);
    return false;
}

COLD static long start_process(struct call *call, struct clone_args *request) {
    struct thread *self = call->self;
    bool shares_memory = request->flags & CLONE_VM;
    uintptr_t child_stack = request->stack + request->stack_size;
    /* A child's parent-death signal follows the kernel thread that made it. */
    if (binding_borrow_dedicated(self) < 0)
        return -EAGAIN;
    signal_mask_carrier(~0UL);
    if (!exclude_kicks(self)) {
        signal_mask_carrier(signal_get_carrier_mask(self));
        return RESTART_ALWAYS;
    }
    struct child_start start = {
        .registers =
            registers_clone(call->registers, child_stack ?: call->registers->stack_pointer),
        .inheritance = {.blocked = self->signal.blocked,
                        .keeps_handlers = !(request->flags & CLONE_CLEAR_SIGHAND),
                        .signal_stack = signal_stack_get(self, 0)},
        .shares_memory = shares_memory};
    __builtin_memcpy(start.inheritance.name, self->name, sizeof self->name);

    descriptors_mark_all_shared();
    long pid;
    if (!shares_memory) {
        signal_actions_freeze();
        pid = clone_process(call, request, &start);
        signal_actions_thaw();
    } else if (!run_vfork(call, request, &start, &pid)) {
        return pid;
    }
    carrier_accept_kicks(carrier_self());
    store_relaxed(&self->process.last_child_pid, (int)pid);
    descriptors_mark_all_shared(); /* those too that others made in the meantime */
    if (pid > 0)
        signal_note_child((int)pid, self);
    signal_mask_carrier(signal_get_carrier_mask(self));
    int pidfd;
    if (pid > 0 && request->flags & CLONE_PIDFD && copy_in(&pidfd, request->pidfd))
        descriptor_created(pidfd, KIND_UNKNOWN);
    return pid;
}

/*
 * A virtual thread needs new TLS in glibc's layout, because the runtime has a variable there.
 * pthread_create keeps the id in the control block, and copies the creator's pointer guard to it.
 */
static bool has_tls_from_glibc(const struct thread *creator, const struct clone_args *request) {
    const char *own_block = creator->sched.continuation.thread_pointer;
    uintptr_t guard;
    return request->parent_tid - request->tls < PAGE &&
           copy_in(&guard, request->tls + TLS_POINTER_GUARD) &&
           guard == *(const uintptr_t *)(own_block + TLS_POINTER_GUARD);
}

HOT long sys_clone(struct call *call) {
    struct clone_args request;
    if (!read_request(call, &request))
        return call_kernel(call);
    if (likely(request.flags == PTHREAD_FLAGS && request.stack && !request.set_tid_size &&
               has_tls_from_glibc(call->self, &request)))
        return thread_spawn(call->self, &(struct thread_origin){
                                            .stack_pointer = request.stack + request.stack_size,
                                            .thread_pointer = (char *)request.tls,
                                            .id_word = (uint32_t *)request.parent_tid,
                                            .exit_word = (uint32_t *)request.child_tid,
                                        });
    bool is_fork_or_vfork = !(request.flags & CLONE_VM) == !(request.flags & CLONE_VFORK);
    if (!is_fork_or_vfork || request.flags & (CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES))
        return call_restart_after_fallback(call, "the program makes tasks of its own with clone");
    return start_process(call, &request);
}

/* While it is set, other threads send their signals for `self` through the kernel. */
static void set_in_exec(struct thread *self, bool in_exec) {
    lock_acquire(&self->lock);
    store_relaxed(&self->signal.in_exec,
                  in_exec && carrier_self() == self->sched.dedicated_carrier);
    lock_release(&self->lock);
    signals_set_accepted_in_exec(in_exec ? ~self->signal.blocked : 0);
}

static long exec_on_carrier(struct call *call, signal_set pending) {
    struct thread *self = call->self;
    /* A kick that came during the call would kill the new program. */
    if (!exclude_kicks(self))
        return RESTART_ALWAYS;
    thread_pin(self);
    signal_actions_for_exec(true);
    signal_mask_carrier(self->signal.blocked);
    signals_move_to_kernel_queue(self, pending);
    signals_route_arrivals(); /* those that the new mask has just unblocked */
    set_in_exec(self, true);
    bool is_interrupted = load_seq_cst(&self->signal.pending) ||
                          signals_get_pending_for(self) & ~self->signal.blocked;
    const unsigned *caught = (const unsigned *)&carrier_self()->signal.received.si_signo;
    long error =
        is_interrupted ? RESTART_ALWAYS : machine_syscall_interruptible(call->words, caught);
    set_in_exec(self, false);
    signal_mask_carrier(signal_get_carrier_mask(self));
    signal_actions_for_exec(false);
    thread_unpin(self);
    carrier_accept_kicks(carrier_self());
    return error;
}

static long exec_path(struct call *call, [[maybe_unused]] const struct resolved_path *path) {
    struct thread *self = call->self;
    signal_set pending = load_seq_cst(&self->signal.pending) & self->signal.blocked;
    /* The kernel must be told so, and then the next trap of any thread would be fatal. */
    if (signal_is_ignored(SIGSYS))
        return call_restart_after_fallback(call, "the program calls exec with SIGSYS ignored");
    binding_borrow_dedicated(self); /* whose queue takes the signals that other threads send */
    /* The new program inherits the mask and what is pending. They stay direct if exec fails. */
    if (pending)
        bind_for_signals(self->id, pending, "signals pending at exec");
    signals_suspend_routing();
    signals_flush_requeued(self->signal.blocked & ~CARRIER_SIGNALS);
    long error = exec_on_carrier(call, pending);
    signals_resume_routing();
    return error;
}

long sys_exec(struct call *call) { return proc_resolve_path(call, PATH_LOOK_UP, exec_path); }

/*
 * The leader outlives main, which keeps /proc/PID usable for debuggers and tracers. But if it has
 * children it must exit too, because that sends their parent-death signals.
 */
COLD static void prepare_leader_for_exit(struct thread *main) {
    signal_set_blocked(main, ~0UL);
    thread_migrate_to_dedicated(main);
    if (!carrier_has_children())
        return;
    kernel(set_tid_address, &carrier_self()->tid);
    kernel(set_robust_list, nullptr, sizeof(struct robust_list_head));
    dedicated_carrier_stop(carrier_self());
    forwarding_revoke();
}

long sys_exit(struct call *call) {
    if (unlikely(call->self->id == process_id))
        prepare_leader_for_exit(call->self);
    thread_end(call->self, (int)call->arg[0]);
}

long sys_exit_group(struct call *call) {
    trace_hooks.on_exit(0);
    return kernel_call_words(call->words);
}

/* The dedicated carrier that created the child may have no other reason to run. */
static void wake_parent_carrier(const struct call *call, long result) {
    const siginfo_t *info = (const siginfo_t *)call->arg[2];
    int pid = call->number == SYS_wait4 ? (int)result : !result && info ? info->si_pid : 0;
    if (pid <= 0)
        return;
    carriers_for_each(carrier) {
        const struct thread *owner = load_acquire(&carrier->sched.owner_thread);
        if (owner && carrier != carrier_self() &&
            load_relaxed(&owner->process.last_child_pid) == pid)
            carrier_wake(carrier);
    }
}

long sys_wait(struct call *call) {
    int options = (int)call->arg[call->number == SYS_wait4 ? 2 : 3];
    if (options & __WNOTHREAD && load_relaxed(&call->self->sched.dedicated_carrier))
        binding_borrow_dedicated(call->self);
    /* The child may have signalled main. A wait for this in fork would hold libc's locks. */
    if (call->self == get_main_thread() && !(options & WNOHANG) && !forwarding_get_signals())
        forwarding_renew();
    long result = options & WNOHANG ? kernel_call_words(call->words) : call_kernel(call);
    wake_parent_carrier(call, result);
    /* The child's SIGCHLD was sent before the wait ended, so it is not to come after. */
    if (signals_get_handled() & SIGNAL_BIT(SIGCHLD) &&
        (result > 0 || result == -ECHILD || (!result && call->number == SYS_waitid)))
        signals_collect_since(SIGNAL_BIT(SIGCHLD), get_monitor_cpu_time());
    signals_collect_dequeued(~0UL);
    return result;
}
