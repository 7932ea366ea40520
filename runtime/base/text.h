/* text.h: strings, without libc and without allocating. */
#pragma once

#include "runtime/base/common.h"

/* A bounded, always terminated string under construction. What does not fit is dropped. */
struct text {
    char *bytes;
    size_t capacity, length;
};

#define TEXT_IN(array) ((array)[0] = 0, (struct text){array, sizeof(array), 0})

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add_number(struct text *text, uint64_t number);
void text_add_hex(struct text *text, uint64_t number, int digits);
/* A kernel task's directory in /proc. The `whole` one has figures for the whole process. */
void text_add_task_directory(struct text *text, int tid, bool whole);
/* For text from outside: bytes that could steer a terminal become \xNN. */
void text_add_escaped(struct text *text, const char *bytes, size_t length);

size_t string_length(const char *string);
/* What follows `prefix` in `string`, or nullptr if it does not start so. */
const char *string_skip_prefix(const char *string, const char *prefix);
/* What follows the last `mark`, or the whole string if it has none. */
const char *string_after_last(const char *string, char mark);
bool string_equals(const char *string, const char *other);
/* Reads decimal digits and returns what follows, or nullptr if there are none or too many. */
const char *string_parse_number(const char *string, uint64_t *number);
