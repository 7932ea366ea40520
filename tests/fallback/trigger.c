/*
 * trigger.c: starts a fallback at system call number FALLBACK_AT_CALL of each activation.
 *
 * The caller only asks, as `vtshim detach` does. So the monitor interrupts every thread, the
 * caller too, wherever it has got to by then.
 */
#include "runtime/sched/fallback_request.h"

#include <stdlib.h>

static long trigger_index;
static PER_ACTIVATION long call_count;

[[gnu::constructor]] static void read_trigger_index(void) {
    trigger_index = strtol(getenv("FALLBACK_AT_CALL") ?: "0", nullptr, 10);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's names */
void __real_syscall_dispatch(struct registers *registers);

void __wrap_syscall_dispatch(struct registers *registers) {
    if (fetch_add(&call_count, 1) + 1 == trigger_index)
        (void)fallback_begin("the test asks for it");
    __real_syscall_dispatch(registers);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */
