/* kernel.h: system calls of our own. They return -errno, and never touch `errno`. */
#pragma once

#include "runtime/asm/machine.h"
#include "runtime/base/common.h"

#include <errno.h>
#include <sys/syscall.h>

/* kernel(close, fd) */
#define kernel(name, ...) KERNEL_PADDED(SYS_##name, __VA_ARGS__ __VA_OPT__(, ) 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_WORD(argument) (long)_Generic((argument), nullptr_t: 0, default: (argument))
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                        \
    machine_syscall(number, KERNEL_WORD(a), KERNEL_WORD(b), KERNEL_WORD(c), KERNEL_WORD(d), \
                    KERNEL_WORD(e), KERNEL_WORD(f))

static inline long kernel_call_words(const long words[7]) {
    return machine_syscall(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}

/* For calls whose good results may look negative. */
static inline bool is_error(long result) { return (unsigned long)result > -4096UL; }

static inline bool is_restart(long result) {
    return result >= RESTART_UNLESS_HANDLED && result <= RESTART_IF_SA_RESTART;
}

/* The program's pointers may be bad, and then it expects EFAULT. These return false instead. */
#define copy_in(to, address) machine_copy(to, (const void *)(address), sizeof *(to))
#define copy_out(address, from) machine_copy((void *)(address), from, sizeof *(from))
