/*
 * proxy_lock.h: priority-inheritance locks after a fallback.
 *
 * Their words still hold virtual ids, which the kernel would refuse. So while a lock has waiters it
 * has a *proxy*: a word of ours with the owner's real id, on which they wait in the kernel. The
 * kernel donates the priority, orders the waiters and finds deadlocks, as it would for the lock.
 *
 * Invariants
 *   A lock with a proxy has FUTEX_WAITERS set, so that every change of owner comes here.
 *   Whoever acquires the proxy writes its id into the lock. Until then the lock names no owner.
 *
 * Ownership
 *   One guard covers the proxies, and each lock's word while it has one. The guard inherits
 *   priority too, or its holder would bring the inversion back.
 */
#pragma once

#include <stdint.h>

/* Before any seccomp filter. */
void proxy_locks_start(void);

/* FUTEX_LOCK_PI, FUTEX_LOCK_PI2 or FUTEX_TRYLOCK_PI, and FUTEX_UNLOCK_PI, as the kernel answers. */
long proxy_lock_acquire(uint32_t *word, int own_id, int operation, long timeout);
long proxy_lock_release(uint32_t *word, int own_id);

/* Whether `operation` on `word` would find such waiters. It reads without the guard. */
bool proxy_lock_has_waiters(const uint32_t *word, int operation);
