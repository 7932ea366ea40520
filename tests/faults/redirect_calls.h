/* Included first in each file of the faulty library. Redirects vtshim's own system calls to the
 * injector. Those that it makes for the program go through kernel_words, and are unaffected. */
#pragma once
#ifndef __ASSEMBLER__

#include "runtime/base/kernel.h"

long faulty_syscall(const long words[7]);

#undef KERNEL_PADDED
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                       \
    faulty_syscall((const long[7]){number, KERNEL_WORD(a), KERNEL_WORD(b), KERNEL_WORD(c), \
                                   KERNEL_WORD(d), KERNEL_WORD(e), KERNEL_WORD(f)})

#endif
