/* report_text.h: the text form of a report document. */
#pragma once

#include "preload/inspector/base/json.h"

void report_print_text(FILE *out, const json_t *report);
