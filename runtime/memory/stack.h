/*
 * stack.h: serves glibc's stack mappings from slabs. glibc still manages each stack.
 *
 * A stack that glibc unmaps stays resident in its slot's cache, to be reused without a system call,
 * until the monitor releases it. The calls that are recognized here only save time: any other
 * sequence goes to the kernel, on a stack that has first been made equal to a native one.
 *
 * Ownership
 *   A cache's lock guards its lists. Whoever changes a stack's mapping holds some cache's lock, and
 *   stacks_dissolve takes them all. A thread holds at most one otherwise.
 *
 * Ordering
 *   A thread caches a stack or defers a discard, and then reads `maintenance_requested`. The
 *   monitor clears that flag before it scans. So it finds the work, or is notified.
 */
#pragma once

#include "runtime/sched/thread.h"

void stacks_start(void);

/* For mmap with PROT_READ | PROT_WRITE or PROT_NONE. 0 if the caller must map the stack itself. */
uintptr_t stack_allocate(size_t size, bool is_accessible);

/* Each of these is true if it has done all that the call would. Otherwise the call must be made. */
bool stack_make_accessible(uintptr_t start, size_t size); /* mprotect of all but the guard */
bool stack_install_marker(uintptr_t start, size_t size);  /* MADV_GUARD_INSTALL of the guard */
bool stack_free(uintptr_t start, size_t size, nanos now); /* munmap */
/* MADV_DONTNEED by a thread that is exiting. */
bool stack_defer_discard(struct thread *self, uintptr_t start, size_t size, nanos now);

/* At clone and at exit. The first initializes thread->memory. */
void stack_attach_thread(struct thread *thread, uintptr_t thread_pointer, uintptr_t stack_pointer);
void stack_detach_thread(struct thread *self);

/* False for a coroutine's stack, and also for one that the program gave to pthread_create. */
bool thread_stack_contains(const struct thread *thread, uintptr_t address);

/* On the monitor: releases the pages that have long been unused. Returns when it is next due. */
nanos stacks_run_maintenance(nanos now);

/* Releases every cached stack. True if that has freed address space. */
bool stacks_release_free(void);

/* Leaves every stack in use as an ordinary mapping, and makes no more slabs until stacks_start. */
void stacks_dissolve(void);

/* Address space in stacks that glibc holds. */
size_t stacks_get_used_size(void);
