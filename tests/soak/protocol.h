// A client sends one byte, the scenario that its server thread must run, then data that is echoed.
// It half-closes, and the server sends END_MARKER once the scenario has passed.
#pragma once
#include "harness.h"

enum scenario { PLAIN, PINNED, BOUND, SIGNALLED, CANCELLED, SCENARIO_COUNT };
enum { END_MARKER = '.' };

static inline void write_all(int fd, const char *bytes, long size) {
    while (size) {
        long written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
        CHECK(written > 0);
        bytes += written;
        size -= written;
    }
}
