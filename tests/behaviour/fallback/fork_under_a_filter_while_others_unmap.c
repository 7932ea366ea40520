// Under a seccomp filter, a child that is forked while other threads unmap memory can map its own.
//
// prints: using kernel threads
#include "harness.h"
#include <linux/filter.h>
#include <linux/seccomp.h>

static void map_and_unmap(void) { CHECK_EQ(munmap(map_shared_memory(4096), 4096), 0); }

static void unmap_repeatedly(int i) {
    for (;;)
        CHECK_ERRNO(munmap((void *)1, 4096), EINVAL);
}

int main(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    start_threads(3, unmap_repeatedly);
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}), 0);
    for (int i = 0; i < 200; i++)
        CHECK_EQ(reap_child(start_child(map_and_unmap)), 0);
}
