/* unwind.h: unwinds a copied stack with libunwind. */
#pragma once

#include "runtime/trace/protocol.h"

constexpr unsigned MAX_BACKTRACE_DEPTH = 128;

struct backtrace {
    unsigned depth;
    struct backtrace_frame {
        uint64_t address;        /* within the instruction that the frame is executing */
        uint64_t return_address; /* the value from which `address` was derived */
        int sample_offset;       /* of `return_address` in the sample's bytes, or -1 */
    } frames[MAX_BACKTRACE_DEPTH];
};

void unwind_stack(const struct stack_sample *sample, struct backtrace *backtrace);
