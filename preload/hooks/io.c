/*
 * io.c: the busiest calls, and syscall(). Where libc is not patched, these spare them the trap by
 * entering the runtime themselves. Where it is, libc's own path is as fast, and they only forward.
 */
#include "preload/hooks/early.h"
#include "preload/hooks/next.h"
#include "runtime/base/kernel.h"
#include "runtime/fallback/thread_ids.h"

#include <gnu/libc-version.h>
#include <string.h>

static bool would_trap(void) {
    return unlikely(!platform.libc_patched) && runtime_mode == MODE_ACTIVE;
}

/* From 2.41 glibc cancels only a call that has done nothing, and needs its own code to tell. */
static bool can_cancel_as_libc_does(void) {
    static int answer; /* 0 until it is known */
    if (unlikely(!answer))
        answer = strverscmp(gnu_get_libc_version(), "2.41") < 0 ? 1 : -1;
    return answer > 0;
}

static bool serves_io(void) {
    return would_trap() && next_functions.io_is_in_libc && can_cancel_as_libc_does();
}

static long call_cancellably(long number, long a, long b, long c, long d) {
    int type;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); /* NOLINT: only around the call */
    long result = call_through_runtime((long[7]){number, a, b, c, d});
    pthread_setcanceltype(type, nullptr);
    return result;
}

HOOK ssize_t read(int fd, void *buffer, size_t size) {
    return serves_io() ? call_cancellably(SYS_read, fd, (long)buffer, (long)size, 0)
                       : NEXT(read)(fd, buffer, size);
}

HOOK ssize_t write(int fd, const void *buffer, size_t size) {
    return serves_io() ? call_cancellably(SYS_write, fd, (long)buffer, (long)size, 0)
                       : NEXT(write)(fd, buffer, size);
}

HOOK int accept(int fd, __SOCKADDR_ARG address, socklen_t *length) {
    return serves_io()
               ? (int)call_cancellably(SYS_accept, fd, (long)address.__sockaddr__, (long)length, 0)
               : NEXT(accept)(fd, address, length);
}

HOOK int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) {
    return serves_io()
               ? (int)call_cancellably(SYS_connect, fd, (long)address.__sockaddr__, length, 0)
               : NEXT(connect)(fd, address, length);
}

HOOK int nanosleep(const struct timespec *length, struct timespec *rest) {
    return serves_io() ? (int)call_cancellably(SYS_clock_nanosleep, CLOCK_REALTIME, 0, (long)length,
                                               (long)rest)
                       : NEXT(nanosleep)(length, rest);
}

/* A variadic call passes these as a plain one does, and only a plain one can be a tail call. */
#define SYSCALL_PARAMETERS long number, long a, long b, long c, long d, long e, long f
typedef long syscall_function(SYSCALL_PARAMETERS);

NOINLINE static long serve_syscall(SYSCALL_PARAMETERS) {
    long words[7] = {number, a, b, c, d, e, f};
    if ((would_trap() && number == SYS_futex) || libc_holds_real_ids())
        return call_through_runtime(words);
    long result = NEXT(syscall)(number, a, b, c, d, e, f);
    if (result >= 0)
        early_note_call(words);
    return result;
}

/* Programs call it on very small stacks, because libc's needs none. */
HOOK syscall_function hook_syscall __asm__("syscall");
long hook_syscall(SYSCALL_PARAMETERS) {
    syscall_function *next = (syscall_function *)(void (*)(void))next_functions.syscall;
    if (runtime_mode != MODE_ACTIVE || !next || (would_trap() && number == SYS_futex))
        next = serve_syscall;
    [[gnu::musttail]] return next(number, a, b, c, d, e, f);
}
