/*
 * cancellation.h: keeps cancellation exact after a fallback.
 *
 * From 2.41 glibc makes every cancellable call in one function, and cancels a thread only if its
 * signal lands there. On a kernel thread one could land in our stub, and be lost. So a fallback
 * restores that site, and redirects the function's callers to a wrapper for the two calls that
 * still need the runtime.
 */
#pragma once

#include "preload/patch/sites.h"

/* Call this for each of libc's sites, before it is redirected. */
void cancellation_note_site(const struct site *site, uint8_t *function);

/* Runs on the monitor, while no thread is in libc. */
void cancellation_restore_site(void);
