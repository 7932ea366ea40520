/*
 * monitor.h: the kernel thread that runs no program code, and so is never stuck.
 *
 * It routes signals, serves requests, starts carriers and releases stacks. While any slot is busy
 * it also ticks, to take slots from stuck carriers. An idle process has no tick of this kind.
 */
#pragma once

#include "runtime/sched/carrier.h"

void monitor_run(struct carrier *self);
