/*
 * shared_memory.h: which addresses another process may have mapped too.
 *
 * A futex there must go to the kernel, and a robust or priority-inheritance lock there needs a
 * kernel thread id. FUTEX_PRIVATE_FLAG does not tell: libstdc++ never sets it, nor does glibc for
 * a join or a robust lock.
 *
 * Treating a private page as shared is correct, and only slower. So a range is recorded when it is
 * mapped and not when it is unmapped, which could race with another thread's reuse of it.
 */
#pragma once

#include "runtime/base/common.h"

/* Call after the range has been mapped. */
void shared_memory_record(uintptr_t start, size_t size, bool is_shared);

/* For when the mappings cannot be known. */
void shared_memory_assume_all(void);

/* Lock-free. True for every address beyond a 4-level page table's user space. */
bool is_shared_memory(const void *address);

constexpr uintptr_t TRACKED_ADDRESS_LIMIT = 1UL << 47;
