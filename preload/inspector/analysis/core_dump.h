/* core_dump.h: reads a thread dump from a core file. */
#pragma once

#include "preload/inspector/analysis/thread_dump.h"

/* Exits unless the process had virtual threads. Waits have no durations: a core has no clock. */
[[nodiscard]] struct thread_dump core_dump_read(const char *path);
