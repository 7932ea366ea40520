/* libc_check.h: checks what the runtime assumes about glibc, on a release that is not tested. */
#pragma once

/* Call on the only thread. A reason for the user, or nullptr if glibc is as expected. */
const char *check_untested_libc(void);
