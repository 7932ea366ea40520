/* platform.h: what the runtime cannot find out without libc. The preload layer fills it in. */
#pragma once

#include "runtime/asm/machine.h"
#include "runtime/base/cpu_quota.h"
#include "runtime/base/range.h"

#include <time.h>

constexpr unsigned MAX_STUB_PAGES = 128;

struct platform {
    int (*clock_gettime)(clockid_t, struct timespec *); /* the vDSO's, or nullptr */
    void (*abort)(void);
    void (*on_fallback)(void);            /* for good; may be nullptr */
    void (*on_trap)(uintptr_t address);   /* may redirect that `syscall`; may be nullptr */
    uintptr_t stub_pages[MAX_STUB_PAGES]; /* that it has filled */
    unsigned stub_page_count;
    struct range own_image;
    struct range libc_text;
    struct range libc_syscall; /* syscall(), whose calls are the program's own */
    struct range main_stack;   /* with the room into which it may grow */
    bool libc_patched;
    size_t vector_state_size; /* of an XSAVE area */
    size_t signal_frame_size;
    unsigned cpu_quota; /* in whole CPUs; zero if there is none */
    uint64_t memory_limit;
    /* Sets of signals, noted even while the runtime is inactive. */
    uint64_t signals_read_by_descriptor;
    uint64_t signals_targeting_main; /* by timers from before activation */
    uint64_t signals_of_cpu_timers;
    struct cpu_quota_sources cpu_quota_sources;
};
extern struct platform platform;

extern int process_id;
