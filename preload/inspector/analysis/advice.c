#include "preload/inspector/analysis/advice.h"

#include <string.h>
#include <sys/syscall.h>

static const char *get_system_call_advice(int call) {
    switch (call) {
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_sync_file_range:
    case SYS_msync:
        return "A flush waits for the disk. Let one flush serve many writers, or flush less often.";
    case SYS_flock:
    case SYS_fcntl:
        return "Each waiter for a file lock needs a kernel thread. Take a mutex first, so that "
               "only one thread of the process waits.";
    case SYS_wait4:
    case SYS_waitid:
        return "Waiting for a child needs a kernel thread. Poll its pidfd first, which parks.";
    case SYS_futex:
    case SYS_semop:
    case SYS_semtimedop:
        return "A lock that is shared between processes waits in the kernel. Make it private if "
               "only this process uses it.";
    case SYS_msgsnd:
    case SYS_msgrcv:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
        return "Message queues wait in the kernel. Use a socket, or leave the queue to one thread.";
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return "Waiting for AIO completions takes a kernel thread. It is harmless if few threads "
               "do so.";
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_sendfile:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
        return "This transfer had to wait in the kernel, as it does for files. Keep the data in "
               "the page cache, or limit how many threads do this at once.";
    default:
        return "This call cannot park. It costs a kernel thread while it lasts, which matters if "
               "many threads make it at once.";
    }
}

const char *get_pin_advice(const struct thread_record *pin) {
    if (!strcmp(pin->binding_reason, "an event loop"))
        return "Nothing needs doing. An event loop is fastest on a kernel thread of its own.";
    if (*pin->binding_reason)
        return "The thread keeps a kernel thread for life, and gains nothing. If many threads are "
               "bound, turn off the feature that binds them.";
    if (*pin->pin_reason)
        return "Calls like this one park only with listed file types, options and flags. If many "
               "threads wait so at once, see \"What pins\" in compatibility.md.";
    if (pin->call >= 0)
        return get_system_call_advice(pin->call);
    return "Computing gains nothing from virtual threads. If this is a spin loop, make it block or "
           "call sched_yield.";
}
