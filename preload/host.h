/* host.h: learns about the process and the machine, for the runtime. */
#pragma once

#include "preload/patch/libc.h"
#include "runtime/base/platform.h"

#include <link.h>

/* Fills in `platform`, and registers the memory that is shared already. */
void host_describe(void);

/* The C library itself, whoever else may define its functions. */
struct object host_find_libc(void);
