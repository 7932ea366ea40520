/*
 * explorer.h: runs a scenario once for each way in which its tasks can interleave.
 *
 * A task stands for a kernel thread. Tasks are coroutines, which switch only at before_atomic() and
 * in task_wait. The search is depth first and keeps no states: each run starts afresh, repeats the
 * last run's choices up to the latest that has an untried option, and takes that.
 *
 * A choice is a *preemption* if it stops a task that could go on, or lets a timeout expire while
 * some task could run. A scenario bounds their number, and all schedules within it are tried.
 *
 * Memory is sequentially consistent here. Weaker orderings are argued beside the code.
 */
#pragma once

#include "runtime/base/clock.h"
#include "tests/model/seams.h"

constexpr int MAX_TASKS = 12;
constexpr int UNBOUNDED = 1000;

/*
 * Calls `reset` and then runs `first_task` to its end, again and again. Returns how often. If a run
 * fails, it prints why and the schedule, and returns zero.
 */
unsigned long explore(void (*reset)(void), void (*first_task)(void *), int max_preemptions);

/* Until this is called a run makes no choices, so that setting up does not multiply schedules. */
void explore_from_here(void);

[[noreturn]] void fail(const char *reason);
#define require(condition) ((condition) ? (void)0 : fail("not true: " #condition))

/* Returns the task's number. The first has 0. */
int task_start(void (*entry)(void *), void *argument);
int task_self(void);

/* Blocks until `is_done` returns true. False if the deadline came first. */
bool task_wait(bool (*is_done)(const void *), const void *argument, nanos deadline);
bool is_set(const void *flag); /* a bool */
static const bool never = false;

/* One round of a busy wait: blocks until another task has done something. */
void task_spin(void);

/* For the first task: blocks until all others have ended, or wait without a deadline. */
void wait_for_quiescence(void);

/* Time passes when it is read, and jumps when a timeout expires. */
nanos read_time(void);
