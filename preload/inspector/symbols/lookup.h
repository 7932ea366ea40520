/* lookup.h: symbolizes addresses, from symbol tables and debug information. Results are cached. */
#pragma once

#include "preload/inspector/base/json.h"

#include <stdint.h>

/*
 * The frames at `address`, innermost first: more than one where functions were inlined. Each has
 * a `function` (or null), a `location` (file:line, or module+offset) and a `module`. The caller
 * borrows the array.
 */
json_t *lookup_frames(uint64_t address);

/* The variable that contains `address`, as in "table+16", or else `address` in hexadecimal. */
const char *lookup_variable(uint64_t address);
