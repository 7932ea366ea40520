/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_futex.c */
call_handler sys_futex, sys_futex2, sys_set_robust_list, sys_get_robust_list;

/* The wake and the untimed wait that glibc's locks make. Any other call is RESTART_ALWAYS. */
long futex_fast_path(struct thread *self, const long arg[6]);

/*
 * The hooks' request for the caller's kernel thread id, to be stored in a lock in shared memory.
 * It is a futex call, which every seccomp filter allows. The kernel does not know its operation,
 * and the program does not know the address in its first argument.
 */
constexpr int FUTEX_GET_REAL_ID = 127;
extern const uint32_t futex_real_id_token;

static inline bool is_real_id_request(const struct call *call) {
    return call->arg[0] == (long)&futex_real_id_token && call->arg[1] == FUTEX_GET_REAL_ID;
}
