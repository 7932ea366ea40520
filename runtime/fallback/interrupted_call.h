/* interrupted_call.h: finishes the call that a thread is in when the runtime falls back. */
#pragma once

#include "runtime/fallback/translation.h"

/* Serves WORK_FALLBACK. Returns the call's result, or CALL_PASS_THROUGH if it must start anew. */
long fallback_finish_call(struct call *call, long result_so_far);
