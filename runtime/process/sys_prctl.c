/* sys_prctl.c: prctl, seccomp and pkey_alloc, whose policy depends on the option. */
#include "runtime/base/kernel.h"
#include "runtime/process/syscalls.h"
#include "runtime/process/task_state.h"
#include "runtime/process/thread_name.h"
#include "runtime/sched/binding.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <linux/wait.h>

/* A filter might forbid any call of ours, so the fallback must precede it. */
static long fall_back_before_filter(void) {
    return call_restart_on_kernel_thread("the program installs a seccomp filter");
}

long sys_seccomp(struct call *call) {
    /* Libraries probe for features with no filter at all. */
    bool confines = (unsigned)call->arg[0] == SECCOMP_SET_MODE_STRICT
                        ? !call->arg[1]
                        : (unsigned)call->arg[0] == SECCOMP_SET_MODE_FILTER && call->arg[2];
    return confines ? fall_back_before_filter() : call_kernel(call);
}

long sys_pkey_alloc([[maybe_unused]] struct call *call) {
    return call_restart_on_kernel_thread("the program uses protection keys");
}

/*
 * A crash handler forks a debugger or a dumper and then names it, and that sees only kernel
 * threads. A process that is no child is typically named at start-up, and may never attach.
 */
static long set_ptracer(struct call *call) {
    bool is_child = !kernel(waitid, P_PID, call->arg[1], nullptr,
                            WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr);
    if (is_child &&
        call_restart_on_kernel_thread("the program lets a child debug it") == RESTART_ALWAYS)
        return RESTART_ALWAYS;
    return call_kernel(call);
}

long sys_prctl(struct call *call) {
    struct thread *self = call->self;
    switch ((int)call->arg[0]) {
    case PR_SET_NAME:
        return thread_name_set(self, call->arg[1], THREAD_NAME_SIZE);
    case PR_GET_NAME:
        return thread_name_get(self, call->arg[1]);
    case PR_GET_TID_ADDRESS:
        return copy_out(call->arg[1], &self->futex.exit_word) ? 0 : -EFAULT;
    case PR_SET_PDEATHSIG:
    case PR_GET_PDEATHSIG:
        return binding_run_on_dedicated(self) < 0 ? -ENOMEM : call_kernel(call);
    case PR_SET_PTRACER:
        return set_ptracer(call);
    case PR_SET_SECCOMP:
        return call->arg[1] == SECCOMP_MODE_STRICT || call->arg[2] ? fall_back_before_filter()
                                                                   : call_kernel(call);
    case PR_SET_SYSCALL_USER_DISPATCH:
        return call_restart_on_kernel_thread("the program traps system calls itself");
    case PR_CAP_AMBIENT:
        if (call->arg[1] == PR_CAP_AMBIENT_IS_SET)
            return call_kernel(call);
        /* fall through */
    case PR_SET_KEEPCAPS:
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS:
    case PR_SET_NO_NEW_PRIVS:
        return change_own_thread(call, PRIVILEGES | REPEATABLE, "privileges");
    case PR_SET_TIMERSLACK:
    case PR_MCE_KILL:
    case PR_SET_SPECULATION_CTRL:
    case PR_SET_IO_FLUSHER:
        return change_own_thread(call, REPEATABLE, "prctl settings");
    case PR_SET_TSC:
    case PR_SCHED_CORE:
        return call_restart_on_kernel_thread("the program changes how its threads use the CPU");
    default:
        return call_kernel(call);
    }
}
