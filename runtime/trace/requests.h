/*
 * requests.h: handlers for enum request_kind. Each runs on a sender task with an open session,
 * and returns 0 or -errno for MESSAGE_GOODBYE. None takes a lock that a thread could be stuck in.
 */
#pragma once

#include "runtime/trace/session.h"

/* The scheduler's counters. */
int request_status(struct session *session);

/* Every thread's CPU time and scheduling delay during parameters.duration, or a default. */
int request_usage(struct session *session);

/* The pins during parameters.duration. One at a time. */
int request_report(struct session *session);
