// Seccomp filters for the whole process.
#pragma once
#include "harness.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

// After a fallback with libc unpatched, vtshim sees only the calls that it has a hook for.
static inline bool is_libc_unpatched(void) {
    return is_parking_expected() && getenv("VTSHIM_PATCH");
}

// Gives system call `number` the seccomp `action`. vtshim falls back to kernel threads for any
// filter.
static inline void filter_syscall_in_all_threads(int number, unsigned action) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                     &(struct sock_fprog){ARRAY_SIZE(rules), rules}),
             0);
}

static inline void forbid_syscall_in_all_threads(int number) {
    filter_syscall_in_all_threads(number, SECCOMP_RET_KILL_PROCESS);
}
