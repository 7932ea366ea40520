#include "runtime/base/clock.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

#include <linux/prctl.h>

/* With a clock source such as HPET the vDSO makes a system call, which must not trap. */
static void read_through_vdso(clockid_t clock, struct timespec *time) {
    volatile char *selector = (char *)machine_get_carrier() + CARRIER_TRAP_SELECTOR;
    char previous = *selector;
    *selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    platform.clock_gettime(clock, time);
    *selector = previous;
}

nanos clock_read(clockid_t clock) {
    struct timespec now = {0, 0};
    if (platform.clock_gettime)
        read_through_vdso(clock, &now);
    else
        kernel(clock_gettime, clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void clock_sleep(nanos timeout) {
    /* A futex is the one way to wait that a threaded program's seccomp filter surely allows. */
    constexpr int FUTEX_WAIT_PRIVATE = 128;
    unsigned never_woken = 0;
    struct timespec length = timespec_from(timeout);
    kernel(futex, &never_woken, FUTEX_WAIT_PRIVATE, 0, &length);
}
