/* support.h: what the unit tests and the fuzz targets share. */
#pragma once

#include "preload/patch/sites.h"
#include "runtime/base/common.h"

/* The same sequence in every test, since each has a process of its own. Not thread-safe. */
uint64_t random_below(uint64_t limit);

/* Collects what is written to descriptor 2 between the two. The text lasts until the next time. */
void capture_stderr(void);
const char *get_captured_stderr(void);

/* Whether the text is one line from vtshim, with nothing that could steer a terminal. */
bool is_one_message(const char *text);

/* What is wrong with a plan for the code in [start, end), or nullptr. */
const char *find_plan_error(const struct site *sites, size_t count, const uint8_t *start,
                            const uint8_t *end);
