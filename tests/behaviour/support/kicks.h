// An event that Linux does not show to a thread, but for which vtshim interrupts its system call.
#pragma once
#include "harness.h"

enum { MAX_KICK_COUNT = 28 };

// Aims a timer at the thread, and never starts it. Each `round` below MAX_KICK_COUNT works once.
// The thread may have exited.
static inline void kick_thread(pid_t thread_id, int round) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN + round};
    event._sigev_un._tid = thread_id;
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) ? errno == EINVAL : !timer_delete(timer));
}
