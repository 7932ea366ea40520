#include "runtime/syscall/restart.h"

#include "runtime/io/descriptor.h"
#include "runtime/syscall/table.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <sys/socket.h>

/* Such a read may hold some bytes already, and a kick would make it return them. */
static bool waits_for_minimum(int fd, long flags) {
    const struct descriptor *descriptor = descriptor_peek(fd);
    struct termios modes = {};
    if (descriptor && load_relaxed(&descriptor->kind) == KIND_TERMINAL)
        return !kernel(ioctl, fd, TCGETS, &modes) && !(modes.c_lflag & ICANON) &&
               modes.c_cc[VMIN] > 1;
    return flags & MSG_WAITALL || socket_get_option(fd, SO_RCVLOWAT) > 1;
}

bool syscall_can_restart(const struct thread *thread, const long words[7]) {
    const struct syscall_row *row = syscall_get_row(load_relaxed(&words[0]));
    const long *arg = words + 1;
    /* With direct signals, setting the call's mask again would end the new forwarding. */
    if (row->signal_mask && load_relaxed(&thread->signal.restore_blocked) &&
        load_relaxed(&thread->signal.direct))
        return false;
    if (row->restart != RESTART_CLASS_RECEIVE)
        return row->restart == RESTART_CLASS_SAFE;
    int fd = (int)load_relaxed(&arg[0]);
    if (row->socket_flags)
        return !waits_for_minimum(fd, load_relaxed(&arg[get_argument_index(row->socket_flags)]));
    /* A device stops between pages. */
    return load_relaxed(&arg[2]) <= PAGE && !waits_for_minimum(fd, 0);
}
