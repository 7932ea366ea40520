/* sys_timed_wait.c: pinned waits with a relative timeout, which must not start again after a kick.
 */
#include "runtime/io/multiplex.h"
#include "runtime/io/progress.h"
#include "runtime/io/syscalls.h"

#include <linux/aio_abi.h>

long sys_timed_wait(struct call *call) {
    nanos timeout = call_read_timeout(call);
    if (timeout <= 0 || timeout == NEVER)
        return call_kernel(call);
    call_get_deadline(call, timeout);
    return call_kernel_for_time_left(call);
}

/* A kick also ends it with fewer events than its minimum. */
long sys_io_getevents(struct call *call) {
    struct call remainder = *call;
    remainder.arg[1] -= call->done;
    remainder.arg[2] -= call->done;
    remainder.arg[3] += call->done * (long)sizeof(struct io_event);
    long result = sys_timed_wait(&remainder);
    call->deadline = remainder.deadline;
    return call_add_count(call, result, call->arg[1]);
}
