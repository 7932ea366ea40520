/* sys_signal_fd.c: calls that make descriptors for signals. */
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/syscalls.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/direct.h"
#include "runtime/signal/routing.h"

#include <fcntl.h>

constexpr long PIDFD_OF_THREAD = O_EXCL; /* PIDFD_THREAD, which older headers lack */

long sys_signalfd(struct call *call) {
    signal_set signals;
    long fd = call_kernel(call);
    if (fd < 0 || !copy_in(&signals, call->arg[1]))
        return fd;
    if ((int)call->arg[0] == -1)
        descriptor_created(fd, KIND_SIGNALFD);
    signals_read_by_descriptor(signals);
    threads_for_each(thread) {
        signal_set waiting = load_seq_cst(&thread->signal.pending) & signals;
        if (waiting)
            bind_for_signals(thread->id, waiting, "a signal for its signalfd");
    }
    return fd;
}

/* A thread's pidfd must name a task that takes the thread's signals, and ends with it. */
long sys_pidfd_open(struct call *call) {
    int id = (int)call->arg[0];
    if (call->arg[1] & PIDFD_OF_THREAD && thread_find_by_id(id) &&
        bind_for_signals(id, ~0UL, "a pidfd for it") == -EAGAIN)
        return -ENOMEM;
    return sys_create_descriptor(call);
}
