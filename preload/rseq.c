#include "preload/rseq.h"

#include "runtime/base/kernel.h"

#include <dlfcn.h>
#include <linux/rseq.h>

constexpr int GLIBC_SIGNATURE = 0x53053053;
constexpr int ORIGINAL_LENGTH = 32;

static void unregister_glibc_area(void) {
    /* Looked up, because glibc 2.34 has neither. And only once, for a forked child's sake. */
    static bool resolved;
    static const ptrdiff_t *offset;
    static const unsigned *size;
    if (!resolved) {
        resolved = true;
        offset = dlsym(RTLD_DEFAULT, "__rseq_offset");
        size = dlsym(RTLD_DEFAULT, "__rseq_size");
        dlerror();
    }
    if (!offset || !size)
        return;
    struct rseq *area = (struct rseq *)(machine_get_thread_pointer() + *offset);
    if (*size &&
        !kernel(rseq, area, MAX(*size, ORIGINAL_LENGTH), RSEQ_FLAG_UNREGISTER, GLIBC_SIGNATURE))
        area->cpu_id = RSEQ_CPU_ID_REGISTRATION_FAILED;
}

void rseq_unregister_main(void) {
    static struct rseq probe_area;
    unregister_glibc_area();
    long error = kernel(rseq, &probe_area, ORIGINAL_LENGTH, 0, 0);
    if (!error)
        kernel(rseq, &probe_area, ORIGINAL_LENGTH, RSEQ_FLAG_UNREGISTER, 0);
    else if (error == -EINVAL)
        trampoline_syscall((long[7]){SYS_rseq}); /* any rseq call binds its thread */
}
