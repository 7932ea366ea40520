/* sys_arch_prctl.c: the one system call that only x86-64 has. */
#include "runtime/process/syscalls.h"
#include "runtime/process/task_state.h"

#include <asm/prctl.h>

static bool can_use_matrix_tiles(void) {
    uint64_t features = 0;
    kernel(arch_prctl, ARCH_GET_XCOMP_SUPP, &features);
    return features & 1UL << FEATURE_TILE_DATA;
}

long sys_arch_prctl(struct call *call) {
    switch ((int)call->arg[0]) {
    case ARCH_SET_FS: /* a site finds its thread through TLS */
        return call_restart_on_kernel_thread("the program replaces a thread's TLS");
    case ARCH_REQ_XCOMP_PERM: /* a switch at a site saves no tiles */
        return can_use_matrix_tiles() ? call_restart_on_kernel_thread("the program uses AMX")
                                      : call_kernel(call);
    case ARCH_SET_CPUID:
        return change_own_thread(call, 0, "CPUID faulting");
    default:
        return call_kernel(call);
    }
}
