#include "runtime/signal/side_effect.h"

#include "runtime/signal/routing.h"

#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <fcntl.h>

#define DEFAULT_FILE_SIGNALS (SIGNAL_BIT(SIGIO) | SIGNAL_BIT(SIGURG))

PER_ACTIVATION signal_set file_signals;

/* For a descriptor that has just got an owner or a signal number. */
static void add_file_signals(int fd) {
    long number = kernel(fcntl, fd, F_GETSIG);
    fetch_or(&file_signals, DEFAULT_FILE_SIGNALS | (number > 0 ? SIGNAL_BIT(number) : 0));
}

void file_signals_adopt(int fd) {
    struct f_owner_ex owner = {};
    if (!kernel(fcntl, fd, F_GETOWN_EX, &owner) && owner.pid)
        add_file_signals(fd);
}

static bool requests_file_signals(const struct call *call) {
    unsigned command = call->arg[1];
    if (call->number == SYS_ioctl)
        return command == FIOSETOWN || command == SIOCSPGRP;
    return call->number == SYS_fcntl &&
           (command == F_SETOWN || command == F_SETOWN_EX || command == F_SETSIG ||
            command == F_SETLEASE || command == F_NOTIFY);
}

static bool is_terminal_signal_request(unsigned command) {
    return command == TIOCSWINSZ || command == TIOCSIG || command == TIOCSTI ||
           command == TIOCNOTTY || command == TIOCVHANGUP;
}

static signal_set get_possible_signals(const struct call *call) {
    const struct syscall_row *row = call->row;
    bool raises_any = call->number == SYS_ioctl ? is_terminal_signal_request(call->arg[1])
                                                : row->raises_signals && call->number != SYS_fcntl;
    if (raises_any)
        return ~0UL;
    return row->descriptors || row->path ? load_relaxed(&file_signals) : 0;
}

NOINLINE long call_handle_and_collect_signals(struct call *call) {
    signal_set signals =
        get_possible_signals(call) & ~call->self->signal.blocked & signals_get_handled();
    nanos start_time = signals ? get_monitor_cpu_time() : 0;
    long result = call->row->handler(call);
    if (!result && requests_file_signals(call))
        add_file_signals((int)call->arg[0]);
    if (signals)
        signals_collect_since(signals, start_time);
    return result;
}
