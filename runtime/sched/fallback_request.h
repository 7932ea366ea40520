/* fallback_request.h: asks for the move to kernel threads, which runtime/fallback then makes. */
#pragma once

#include "runtime/sched/thread.h"

/*
 * Returns 0, or -ENOMEM and changes nothing if there are not enough tasks. Any thread may call it,
 * and so may the monitor. `reason` must be a constant.
 */
[[nodiscard]] long fallback_begin(const char *reason);
/* The same, and the caller joins it at the end of its system call. */
[[nodiscard]] long fallback_request(const char *reason);
/* The same for main alone, which may start virtual threads again later. False if it is not. */
[[nodiscard]] bool fallback_request_temporary(struct thread *self);

bool fallback_is_in_progress(void);
/* nullptr if the runtime only becomes inactive. */
const char *fallback_get_reason(void);

/* True if `self` must join a fallback, and let the kernel start the thread that it asks for. */
[[nodiscard]] bool fallback_intercepts_spawn(struct thread *self);

/*
 * A thread in vfork cannot be interrupted. So it gives its dedicated carrier all its kernel state
 * first, and between the first two calls the monitor may join it to a fallback with the third.
 * If so, both of those return true, and the thread must not use the runtime again.
 */
void fallback_begin_suspension(struct thread *self);
[[nodiscard]] bool fallback_end_suspension(struct thread *self);
[[nodiscard]] bool fallback_join_suspended(struct thread *thread);

/*
 * glibc's setuid signals the other threads and then makes its own call. We drop those signals and
 * repeat that call on every carrier, so the caller must not become a kernel thread in between.
 */
void fallback_set_deferred(struct thread *self, bool deferred);
/* For WORK_FALLBACK. If false, it clears that flag, which the monitor soon sets again. */
[[nodiscard]] bool fallback_may_join(struct thread *self);

/* Gives each thread a dedicated carrier. False if there are not enough tasks. */
[[nodiscard]] bool assign_dedicated_carriers(void);

/*
 * For a thread that was interrupted at `at`. If glibc is to get real ids, and may be halfway
 * through a lock with the old one, this leaves the thread for the monitor's next request.
 */
void fallback_defer_if_in_libc(struct thread *self, uintptr_t at);
