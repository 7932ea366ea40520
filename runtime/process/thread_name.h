/* thread_name.h: a thread's name, as prctl and /proc read and write it. */
#pragma once

#include "runtime/sched/thread.h"

/* Main's name is the process's, so the leader has it too. */
long thread_name_set(struct thread *thread, long address, size_t length);
long thread_name_get(struct thread *self, long address);
