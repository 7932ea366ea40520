/* dump.h: handles REQUEST_DUMP, which sends every thread with its wait and its stack. */
#pragma once

#include "runtime/trace/session.h"

/* Like the handlers of requests.h, but it opens and closes `session` itself. */
void dump_serve_request(struct session *session, uint64_t request);
