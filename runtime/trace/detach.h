/*
 * detach.h: starts a fallback on an inspector's request.
 *
 * Only the monitor can start one. A sender task must not use monitor_call for that, since a
 * fallback that is already under way waits for the task to exit.
 */
#pragma once

#include "runtime/trace/session.h"

/* Handles REQUEST_DETACH: 0 once the fallback has begun, or -ENOMEM. One at a time. */
int request_detach(struct session *session);

/* The monitor's side. */
void detach_serve_request(void);
