/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_mask.c */
call_handler sys_sigaction, sys_sigprocmask, sys_sigaltstack, sys_sigreturn, sys_sigpending,
    sys_sigsuspend, sys_sigtimedwait, sys_wait_with_mask;

/* sys_send.c */
call_handler sys_kill, sys_tgkill, sys_pidfd_send_signal;

/* sys_timer.c */
call_handler sys_timer_create, sys_timer_settime, sys_timer_delete, sys_timer_getoverrun;
