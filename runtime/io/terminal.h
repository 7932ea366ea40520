/*
 * terminal.h: calls on terminals.
 *
 * A background process that touches its terminal is stopped, unless the calling kernel thread
 * blocks the signal. Carriers always do, so these calls apply the thread's own mask for it.
 */
#pragma once

#include "runtime/io/descriptor.h"
#include "runtime/sched/call.h"

long terminal_transfer(struct call *call, enum direction direction);

bool is_job_control_request(unsigned request);
long terminal_control(struct call *call);
