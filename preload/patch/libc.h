/* libc.h: redirects libc's `syscall` instructions to the system call entry, which spares the trap.
 */
#pragma once

#include "runtime/base/range.h"

/* A loaded object. */
struct object {
    struct range text;
    const void *unwind_index; /* its .eh_frame_hdr, or nullptr */
};

/* Only while there is one kernel thread, with all signals blocked. False if nothing was changed. */
bool patch_libc(struct object libc);
