/*
 * profiler.h: samples the stacks on which threads use CPU time, and those on which they wait.
 *
 * Each round interrupts the carriers that run a thread, and reads the stacks of a fixed number of
 * thread records. A sample carries the time that it stands for, so the cost does not grow with the
 * number of threads.
 */
#pragma once

#include "runtime/trace/session.h"

/* Handles REQUEST_PROFILE, for parameters.duration. One at a time. */
int request_profile(struct session *session);
