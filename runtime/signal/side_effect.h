/*
 * side_effect.h: signals that the kernel sends to the process as a side effect of a call.
 *
 * A write to a descriptor with O_ASYNC, mq_send, or a change of a terminal's size may signal the
 * caller's own process. Linux runs the handler before the call returns, but here the kernel wakes
 * the monitor. So such a call ends with a check, and waits for the monitor if it finds a signal.
 *
 * Only a row with `raises_signals` is checked, until the program has asked for signals from a
 * file. From then on so is every call on a file, in the threads that would handle such a signal.
 */
#pragma once

#include "runtime/sched/call.h"

/* Those that files may send. */
extern signal_set file_signals;

static inline bool call_may_raise_signals(const struct call *call) {
    return call->row->raises_signals || load_relaxed(&file_signals);
}

/* Runs the call's handler, with that check. */
long call_handle_and_collect_signals(struct call *call);

/* For a descriptor that may have an owner already: it is older than activation, or was received. */
void file_signals_adopt(int fd);
