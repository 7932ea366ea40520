/* target.h: what each fuzz target is written with. */
#pragma once

#include "tests/unit/support.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
