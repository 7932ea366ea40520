/* duration.h: durations in milliseconds, the unit of every JSON document. */
#pragma once

#include "runtime/base/clock.h"

/* `end - start`, truncated to microseconds. Zero if that is negative or overflows. */
double get_elapsed_ms(nanos start, nanos end);

/* As in "1.2 s". The text is returned by value, and is valid within one full expression. */
struct duration_text {
    char text[32];
};
struct duration_text format_duration(double ms);
#define FORMAT_DURATION(ms) (format_duration(ms).text)
