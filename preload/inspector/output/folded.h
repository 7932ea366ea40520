/* folded.h: a profile document as folded stacks, the input of flame graph tools. */
#pragma once

#include "preload/inspector/base/json.h"

/* Prints lines of the form "cpu;THREAD;outermost;...;innermost MICROSECONDS", or "wait;...". */
void folded_print(FILE *out, const json_t *profile);
