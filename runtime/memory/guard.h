/*
 * guard.h: the inaccessible pages at the low end of a slab's stack.
 *
 * A PROT_NONE guard splits its mapping, so vm.max_map_count limits their number. A guard marker
 * (Linux 6.13) does not, but /proc/self/maps lists its page as readable, and conservative garbage
 * collectors rely on that file. So a marker is substituted only for more guards than would fit.
 *
 * The caller holds the slabs' lock.
 */
#pragma once

#include "runtime/base/common.h"

/* Debian 12's headers lack these. */
constexpr int ADVICE_GUARD_INSTALL = 102;
constexpr int ADVICE_GUARD_REMOVE = 103;

enum guard_kind : uint8_t {
    GUARD_NONE,
    GUARD_PROTECTION, /* PROT_NONE */
    GUARD_MARKER,     /* a marker that glibc requested, as it does from 2.42 */
    GUARD_SUBSTITUTE, /* a marker in place of PROT_NONE */
};

struct guard {
    size_t size;
    enum guard_kind kind;
};

/*
 * Replaces *guard, which is at `base`, and returns 0 or -errno. If the size stays the same, the
 * pages are inaccessible throughout, and a failure changes nothing.
 */
long guard_replace(struct guard *guard, uintptr_t base, struct guard replacement);

/* For a guard whose pages have been unmapped or replaced, or are no longer in a slab. */
void guard_forget(struct guard *guard);

/* The number of guards of the kind GUARD_PROTECTION. */
size_t guards_count_protected(void);
