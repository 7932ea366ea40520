#include "runtime/io/terminal.h"

#include "runtime/io/transfer.h"
#include "runtime/signal/forwarding_state.h"
#include "runtime/signal/thread_queue.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <poll.h>
#include <sys/stat.h>

#define JOB_CONTROL_SIGNALS (SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static bool is_in_background(struct call *call) {
    struct file_ref *terminal = file_ref_find(call->self, 0);
    int fd = terminal ? file_ref_begin_attempt(terminal) : (int)call->arg[0];
    int foreground = 0;
    bool in_background = !kernel(ioctl, fd, TIOCGPGRP, &foreground) && foreground &&
                         foreground != kernel(getpgid, 0) &&
                         kernel(ioctl, fd, TIOCGPTN, &foreground);
    if (terminal)
        file_ref_end_attempt(terminal);
    return in_background;
}

long terminal_control(struct call *call) {
    struct thread *self = call->self;
    if (!is_in_background(call))
        return call_kernel_on_files(call);
    signal_mask_carrier(signal_get_carrier_mask(self) &
                        ~(JOB_CONTROL_SIGNALS & ~self->signal.blocked));
    long result = call_kernel_on_files(call);
    signal_mask_carrier(signal_get_carrier_mask(self));
    return result;
}

/* In the other modes a read may return when poll would not. */
static bool waits_as_poll_does([[maybe_unused]] const struct call *call, int fd,
                               enum direction direction) {
    struct termios modes = {};
    return fd_is_open_for(fd, direction) &&
           (direction == WRITING || (!kernel(ioctl, fd, TCGETS, &modes) &&
                                     (modes.c_lflag & ICANON || modes.c_cc[VMIN] == 1)));
}

/* When a master closes, a blocked read of its slave fails. One that starts later finds the end. */
static long read_terminal(struct call *call, struct file_ref *terminal) {
    constexpr unsigned SLAVE_MAJOR = 136;
    long result = call_kernel_pinned(call, READING, PIN_NONE);
    if (result || !terminal->armed)
        return result;
    struct stat status = {};
    int fd = file_ref_begin_attempt(terminal);
    bool has_lost_master = fd_poll_events(fd, 0) & POLLHUP && !kernel(fstat, fd, &status) &&
                           (status.st_rdev >> 8 & 0xfff) == SLAVE_MAJOR;
    file_ref_end_attempt(terminal);
    return has_lost_master ? -EIO : 0;
}

long terminal_transfer(struct call *call, enum direction direction) {
    if (is_in_background(call))
        return terminal_control(call);
    return call_when_ready(
        call, (struct ready_call){.direction = direction,
                                  .may_park = waits_as_poll_does,
                                  .make = direction == READING ? read_terminal : nullptr});
}

bool is_job_control_request(unsigned request) {
    switch (request) {
    case TCSETS ... TCSETSF:
    case TCSETA ... TCFLSH:
    case TCSETS2 ... TCSETSF2:
    case TCSBRKP:
    case TIOCSBRK:
    case TIOCCBRK:
    case TIOCSETD:
    case TIOCSPGRP:
        return true;
    default:
        return false;
    }
}
