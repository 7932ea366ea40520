/* common.h: the macros that the whole runtime shares. */
#pragma once

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* For rare paths, so that their locals take no stack on the common one. */
#define COLD __attribute__((noinline, cold))

#define NOINLINE __attribute__((noinline))

/* For the few functions whose speed is the product's: all that they call is inlined, but COLD. */
#define HOT __attribute__((flatten, hot))

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define MIN(a, b)                            \
    ({                                       \
        typeof((a) + (b)) first_ = (a);      \
        typeof(first_) second_ = (b);        \
        first_ < second_ ? first_ : second_; \
    })
#define MAX(a, b)                      \
    ({                                 \
        typeof((a) + (b)) one_ = (a);  \
        typeof(one_) other_ = (b);     \
        one_ > other_ ? one_ : other_; \
    })

/* Marks state that returns to zero when the runtime becomes inactive, as it does in a forked child.
 */
#define PER_ACTIVATION __attribute__((section("per_activation")))

/* `multiple` is a power of two. */
static inline uintptr_t round_down(uintptr_t value, uintptr_t multiple) {
    return value & -multiple;
}
static inline uintptr_t round_up(uintptr_t value, uintptr_t multiple) {
    return round_down(value + multiple - 1, multiple);
}
