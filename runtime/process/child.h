/* child.h: how a new process leaves the runtime that it has inherited. */
#pragma once

#include "runtime/sched/thread.h"

/* What a child process inherits from the thread that created it. */
struct inheritance {
    signal_set blocked;
    bool keeps_handlers;
    stack_t signal_stack;
    char name[THREAD_NAME_SIZE];
};

/* In a new child, whose signals all stay blocked. If `shares_memory`, it writes no state. */
void runtime_leave_in_child(const struct inheritance *inheritance, bool shares_memory);
