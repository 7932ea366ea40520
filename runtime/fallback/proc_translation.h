/*
 * proc_translation.h: thread ids in procfs paths and listings after a fallback.
 *
 * A seccomp filter may forbid any further call, so these go by the text of a path alone.
 */
#pragma once

#include "runtime/sched/call.h"

/* For any row that has a path. */
call_handler fallback_translate_path;

/* For the table's `after_fallback` column. */
call_handler fallback_open, fallback_readlink, fallback_getdents;
