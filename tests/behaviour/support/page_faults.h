// A workload that runs almost entirely in the kernel and causes FAULT_COUNT page faults.
#pragma once
#include "check.h"
#include <sys/mman.h>

enum { FAULT_COUNT = 20000, PAGE_BYTES = 4096 };

static inline void fault_pages_in(void) {
    size_t size = (size_t)FAULT_COUNT * PAGE_BYTES;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += PAGE_BYTES)
        pages[offset] = 1;
    munmap(pages, size);
}
