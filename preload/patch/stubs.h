/* stubs.h: writes the code that sites.h plans. */
#pragma once

#include "preload/patch/sites.h"
#include "runtime/base/range.h"

/* Makes the pages readable, and whatever else `access` says. */
bool set_protection(struct range range, int access);

/* Whether a displacement of 32 bits leads from either to the other, and to its object's data. */
bool is_within_reach(struct range a, struct range b);

/* `length` is SHORT_JUMP or LONG_JUMP. Within one cache line it is a single store. */
void write_jump(uint8_t *at, int length, const void *target);

/* The stub ends with a jump to `entry`. */
void write_stub(uint8_t *stub, const struct site *site, const void *entry);

/* Calls nothing of libc's, which may not be executable meanwhile. */
void redirect_site(const struct site *site, const uint8_t *stub);
