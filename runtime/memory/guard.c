#include "runtime/memory/guard.h"

#include "runtime/base/atomic.h"
#include "runtime/base/kernel.h"

#include <sys/mman.h>

static PER_ACTIVATION size_t protected_count;

static bool is_marker(struct guard guard) {
    return guard.kind == GUARD_MARKER || guard.kind == GUARD_SUBSTITUTE;
}

static long set_pages_guarded(uintptr_t base, struct guard guard, bool guarded) {
    if (is_marker(guard))
        return kernel(madvise, base, guard.size,
                      guarded ? ADVICE_GUARD_INSTALL : ADVICE_GUARD_REMOVE);
    if (guard.kind == GUARD_PROTECTION)
        return kernel(mprotect, base, guard.size, guarded ? PROT_NONE : PROT_READ | PROT_WRITE);
    return 0;
}

static void record_guard(struct guard *guard, struct guard replacement) {
    protected_count += (replacement.kind == GUARD_PROTECTION) - (guard->kind == GUARD_PROTECTION);
    /* The stack's owner reads these without the lock. */
    store_relaxed(&guard->size, replacement.size);
    store_relaxed(&guard->kind, replacement.kind);
}

void guard_forget(struct guard *guard) { record_guard(guard, (struct guard){}); }

long guard_replace(struct guard *guard, uintptr_t base, struct guard replacement) {
    if (guard->size != replacement.size) {
        long error = set_pages_guarded(base, *guard, false);
        if (error)
            return error;
        guard_forget(guard);
    }
    if (guard->kind != replacement.kind && !(is_marker(*guard) && is_marker(replacement))) {
        long error = set_pages_guarded(base, replacement, true);
        if (error)
            return error;
        set_pages_guarded(base, *guard, false);
    }
    record_guard(guard, replacement);
    return 0;
}

size_t guards_count_protected(void) { return protected_count; }
