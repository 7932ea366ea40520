/*
 * trap.h: the one signal handler that the kernel knows. It runs on the carrier's own signal stack,
 * and never parks.
 *
 * If it has interrupted the program, it may do anything that does not park. If it has interrupted
 * the runtime, which may hold any lock, it only sets a flag that the system call exit path reads.
 */
#pragma once

#include <signal.h>

void trap_handle(int number, siginfo_t *info, void *raw_context);
