/* syscalls.h: this subsystem's handlers, by the file that has them. */
#pragma once

#include "runtime/sched/call.h"

/* sys_sleep.c */
call_handler sys_nanosleep, sys_clock_nanosleep, sys_sched_yield;
