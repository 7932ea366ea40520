/* restart.h: applies the restart class of a call's row. */
#pragma once

#include "runtime/sched/thread.h"

/* Whether the call, if a kick ends it in the kernel, can be made again with nothing lost. */
bool syscall_can_restart(const struct thread *thread, const long words[7]);
