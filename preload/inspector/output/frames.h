/* frames.h: the text form of stack frames. */
#pragma once

#include "preload/inspector/base/json.h"

/* "function (location)", without the directory of the source file. The caller frees it. */
[[nodiscard]] char *format_frame(const json_t *frame);

/* Prints at most `max_count` frames, one a line. Consecutive system frames collapse into one. */
void print_frames(FILE *out, const json_t *frames, const char *indent, size_t max_count);
