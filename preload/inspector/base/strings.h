/* strings.h: formats and escapes heap-allocated strings. The inspector exits if allocation fails.
 */
#pragma once

#include "preload/inspector/base/log.h"

#include <libiberty/libiberty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Declares a string that is freed at the end of its scope. */
#define AUTO_FREE [[gnu::cleanup(free_string)]]
static inline void free_string(char **string) { free(*string); }

[[nodiscard, gnu::format(printf, 1, 2)]] char *format_string(const char *format, ...);

/* Copies at most `max_length` bytes. Each byte that is not printable UTF-8 becomes \xNN. */
[[nodiscard]] char *escape_string(const char *bytes, size_t max_length);
#define ESCAPE_ARRAY(array) escape_string(array, sizeof(array))

static inline const char *get_plural_suffix(long long count) { return count == 1 ? "" : "s"; }
