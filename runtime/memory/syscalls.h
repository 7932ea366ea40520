/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_mapping.c */
call_handler sys_mmap, sys_mprotect, sys_munmap, sys_mremap, sys_madvise, sys_shmat, sys_mlockall,
    sys_munlockall, sys_change_mapping;

/* The bookkeeping of mmap and mremap, which continues after a fallback. */
long mapping_create(struct call *call, call_handler *make_call);
long mapping_move(struct call *call, call_handler *make_call);

extern struct memory_callbacks {
    bool (*is_exiting)(const struct thread *self);
} memory_callbacks;
