/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_process.c */
call_handler sys_clone, sys_exec, sys_exit, sys_exit_group, sys_wait;

/* sys_identity.c */
call_handler sys_gettid, sys_set_tid_address, sys_capget, sys_read_clock, sys_getrusage;

/* sys_path.c and sys_directory.c */
call_handler sys_open, sys_stat, sys_fstat, sys_look_up_path, sys_open_tree, sys_readlink,
    sys_chdir, sys_fchdir, sys_getdents;

/* task_state.c */
call_handler sys_bind_task, sys_perf_event_open, sys_change_task, sys_change_privileges,
    sys_set_credentials, sys_change_namespaces;

/* task_limit.c */
call_handler sys_set_limit;

/* sys_priority.c */
call_handler sys_get_scheduling, sys_set_scheduling;

/* sys_prctl.c and sys_arch_prctl.c */
call_handler sys_prctl, sys_seccomp, sys_pkey_alloc, sys_arch_prctl;
