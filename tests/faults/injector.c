/*
 * Makes vtshim's own system calls and allocations fail. A site is a call's offset in the library.
 *
 * Without FAULT in the environment, each call that could fail prints "fallible SITE ERRNO".
 * With FAULT="SITE ERRNO FIRST COUNT", that site fails COUNT times from its FIRST call on, and
 * prints "injected SITE ERRNO" each time.
 */
#include "runtime/base/atomic.h"
#include "runtime/base/kernel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>

enum { GUARD_INSTALL = 102, FIRST_REAL_TIME_SIGNAL = 32 };

/* An error that the kernel can return for a well-formed call, or zero. Where several errors mean
 * that a resource is exhausted, one represents all. */
static int get_possible_error(const long words[7]) {
    const long *arg = words + 1;
    switch (words[0]) {
    case SYS_mmap:
    case SYS_munmap: /* splits a mapping */
    case SYS_stat:
    case SYS_readlink:
    case SYS_execve:
    case SYS_process_vm_readv:
        return ENOMEM;
    case SYS_mprotect: /* code becomes executable again as a whole mapping, which needs nothing */
        return arg[2] & PROT_EXEC ? 0 : ENOMEM;
    case SYS_madvise:
        return arg[2] == GUARD_INSTALL                              ? ENOMEM
               : arg[2] == MADV_DONTNEED                            ? EINVAL /* locked memory */
               : arg[2] == MADV_DONTFORK || arg[2] == MADV_DONTDUMP ? EAGAIN
                                                                    : 0;
    case SYS_clone:
    case SYS_fork:
        return EAGAIN;
    case SYS_epoll_create1:
    case SYS_eventfd2:
    case SYS_timerfd_create:
    case SYS_memfd_create:
    case SYS_socket:
    case SYS_socketpair:
    case SYS_open:
        return ENFILE;
    case SYS_fcntl:
        return arg[1] == F_DUPFD || arg[1] == F_DUPFD_CLOEXEC ? EMFILE : 0;
    case SYS_prlimit64: /* a hard limit above fs.nr_open */
        return arg[2] ? EPERM : 0;
    case SYS_epoll_ctl:
        return arg[1] == EPOLL_CTL_ADD ? ENOSPC : 0;
    case SYS_tgkill:
        return arg[2] >= FIRST_REAL_TIME_SIGNAL ? EAGAIN : 0;
    case SYS_futex:
        return (arg[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ||
                       (arg[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET
                   ? EINTR
                   : 0;
    case SYS_epoll_wait:
    case SYS_epoll_pwait2:
        return arg[0] >= 0 && arg[3] ? EINTR : 0;
    case SYS_poll: /* these two cannot be interrupted with a zero timeout */
        return arg[2] ? EINTR : 0;
    case SYS_rt_sigtimedwait: {
        const struct timespec *timeout = (const void *)arg[2];
        return !timeout || timeout->tv_sec || timeout->tv_nsec ? EINTR : 0;
    }
    default:
        return 0;
    }
}

static struct {
    unsigned long site, error, first, count, call_count;
} plan;

__attribute__((constructor(101))) static void read_plan(void) {
    char *text = getenv("FAULT");
    unsigned long *fields[] = {&plan.site, &plan.error, &plan.first, &plan.count};
    for (size_t i = 0; text && i < ARRAY_LENGTH(fields); i++)
        *fields[i] = strtoul(text, &text, 10);
}

static char *prepend_number(char *text, unsigned long number) {
    do
        *--text = (char)('0' + number % 10);
    while (number /= 10);
    *--text = ' ';
    return text;
}

/* On a carrier, where libc cannot be called. */
static void report_site(const char verb[8], unsigned long site, int error) {
    char line[48];
    char *end = line + sizeof line;
    end[-1] = '\n';
    char *start = prepend_number(prepend_number(end - 1, error), site) - 8;
    __builtin_memcpy(start, verb, 8);
    kernel(write, 2, start, end - start);
}

static bool should_fail_at(const char *caller, int error) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden"))); /* NOLINT */
    unsigned long site = caller - 1 - __ehdr_start;
    if (error && !plan.site)
        report_site("fallible", site, error);
    if (site != plan.site || error != (int)plan.error ||
        fetch_add(&plan.call_count, 1) + 1 - plan.first >= plan.count)
        return false;
    report_site("injected", site, error);
    return true;
}

#define should_fail(error) should_fail_at(__builtin_return_address(0), error)

long faulty_syscall(const long words[7]) {
    int error = get_possible_error(words);
    return should_fail(error) ? -error : kernel_call_words(words);
}

/* Most allocations come from an existing mapping, but any may be the one that needs a new one. */
#define WRAP(type, name, parameters, arguments, error, failure)          \
    type __real_##name parameters;                                       \
    type __wrap_##name parameters {                                      \
        return should_fail(error) ? (failure) : __real_##name arguments; \
    }

/* NOLINTBEGIN: the linker chooses the names */
WRAP(void *, memory_alloc_permanent, (size_t size), (size), ENOMEM, nullptr)
WRAP(void *, memory_alloc, (size_t size), (size), ENOMEM, nullptr)
WRAP(void *, sparse_grow, (void *array, size_t index, size_t size), (array, index, size), ENOMEM,
     nullptr)
WRAP(long, machine_clone,
     (long flags, void *stack, int *tid, void (*entry)(void *), void *argument),
     (flags, stack, tid, entry, argument), EAGAIN, -EAGAIN)
/* NOLINTEND */
