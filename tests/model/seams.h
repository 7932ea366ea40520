/* seams.h: comes before every C source in the model's build. */
#pragma once

#define VTSHIM_INTERLEAVE
#define RUNTIME_STACK_SIZE \
    64 /* scenarios bring their own stacks, and each run clears the records */
#include "runtime/asm/machine.h"
#include "runtime/base/atomic.h"

long mock_syscall(long number, long a, long b, long c, long d, long e, long f);
#define machine_syscall mock_syscall

/* A switch between its read and its write tests the claim that it has one writer at a time. */
#undef add_single_writer
#define add_single_writer(at, amount)          \
    ({                                         \
        typeof(*(at)) sum_ = *(at) + (amount); \
        store_relaxed(at, sum_);               \
    })
