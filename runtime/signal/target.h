/*
 * target.h: chooses the thread that is woken for a signal of the process.
 *
 * As in Linux, that is the preferred thread, then main, then the last one chosen, then any. Only
 * the last step scans the threads. A scan that finds none makes the signal *exclusive*: no thread
 * accepts it but perhaps the last one to unblock it, so later signals need no scan.
 *
 * Ordering
 *   A scan sets the signal's exclusive bit and then reads the masks. A thread writes its mask and
 *   then reads that bit, and takes the process queue's lock if it is set. So either the scan finds
 *   the thread, or the thread finds the signal in the queue.
 */
#pragma once

#include "runtime/signal/mask.h"

extern signal_set exclusive_signals;

/* The caller of these two holds the process queue's lock. The result is locked, or nullptr. */
struct thread *signal_lock_target(int number, int preferred_id);
void signal_add_target(const struct thread *thread, signal_set accepted);

/* Linux prefers a child's parent thread for its SIGCHLD. */
void signal_note_child(int pid, const struct thread *parent);
/* That thread's id, or 0. */
int signal_get_parent_id(int pid);
