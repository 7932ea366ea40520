/* direct.h: signals that the kernel directs at one task. thread_queue.h says how they are served.
 */
#pragma once

#include "runtime/sched/thread.h"

/* As bind_thread, and adds to the thread's direct signals. */
long bind_for_signals(int id, signal_set signals, const char *reason);
