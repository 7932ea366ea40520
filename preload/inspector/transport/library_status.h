/* library_status.h: accesses the `struct activation_status` of a process, without stopping it. */
#pragma once

#include "runtime/trace/protocol.h"

/*
 * Returns the library's first line in /proc/`pid`/maps, or nullptr; errno is then zero unless the
 * file is unreadable. A debugger or a linker maps the library too, but not as executable.
 */
[[nodiscard]] char *find_library_mapping(int pid);

/* These two need permission to debug the process. `mapping` is from find_library_mapping. */
[[nodiscard]] bool library_status_read(int pid, const char *mapping,
                                       struct activation_status *status);
/* Also false if the library is of another version. */
[[nodiscard]] bool library_status_set_detached(int pid, const char *mapping);
