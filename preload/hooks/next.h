/*
 * next.h: the functions that the hooks interpose.
 *
 * They are looked up all at once, before loader.c can redirect any of libc's symbols to a hook.
 *
 * A hook without a version captures calls to every version of its name. So where libc's versions
 * differ, hidden.map or EXPORT_AS gives each hook the version that it forwards to.
 */
#pragma once

#include "runtime/base/kernel.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define HOOK __attribute__((visibility("default")))

/* Exports `function` as `symbol`, which is "name@VERSION", or "name@@VERSION" for the default. */
#if __has_attribute(symver)
#define EXPORT_AS(function, symbol) __attribute__((symver(symbol))) typeof(function) function;
#else
#define EXPORT_AS(function, symbol) __asm__(".symver " #function "," symbol);
#endif

/* Names that libc exports and its headers do not declare. */
/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*) */
typeof(pthread_mutex_lock) __pthread_mutex_lock, __pthread_mutex_trylock, __pthread_mutex_unlock;
void *_dl_allocate_tls(void *control_block);
void *_dl_allocate_tls_init(void *control_block, bool is_main_thread);
/* NOLINTEND(*-reserved-identifier, cert-dcl*) */
/* For its type: <pthread.h> deprecates the name. */
#define pthread_mutex_consistent_np pthread_mutex_consistent

/* clang-format off */
/* X(name) forwards to the default version, and V(field, name, version) to the given one. */
#define IO_HOOKS(X) X(read) X(write) X(accept) X(connect) X(nanosleep)
#define OTHER_HOOKS(X)                                                                             \
    X(clock_gettime) X(clock_getres) X(syscall) X(_dl_allocate_tls) X(_dl_allocate_tls_init)       \
    X(clock) X(dlopen) X(dlsym) X(dlvsym)
/* Those that a program must not bypass; see loader.c. */
#define REQUIRED_HOOKS(X, V)                                                                       \
    X(pthread_create) X(thrd_create)                                                               \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock)                      \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock) X(pthread_mutex_consistent)                 \
    V(__pthread_mutex_lock, __pthread_mutex_lock, "GLIBC_2.2.5")                                   \
    V(__pthread_mutex_trylock, __pthread_mutex_trylock, "GLIBC_2.2.5")                             \
    V(__pthread_mutex_unlock, __pthread_mutex_unlock, "GLIBC_2.2.5")                               \
    V(old_mutex_consistent, pthread_mutex_consistent_np, "GLIBC_2.4")                              \
    V(old_cond_wait, pthread_cond_wait, "GLIBC_2.2.5")                                             \
    V(old_cond_timedwait, pthread_cond_timedwait, "GLIBC_2.2.5")                                   \
    V(cond_wait, pthread_cond_wait, "GLIBC_2.3.2")                                                 \
    V(cond_timedwait, pthread_cond_timedwait, "GLIBC_2.3.2")                                       \
    X(pthread_cond_clockwait)                                                                      \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)           \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedwrlock)             \
    X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock)                                         \
    X(gettid) X(tgkill) X(kill) X(getrusage) X(getpriority) X(setpriority)                         \
    V(sched_getaffinity, sched_getaffinity, "GLIBC_2.3.4")                                         \
    V(sched_setaffinity, sched_setaffinity, "GLIBC_2.3.4")                                         \
    X(sched_getscheduler) X(sched_setscheduler) X(sched_getparam) X(sched_setparam)                \
    V(old_timer_create, timer_create, "GLIBC_2.2.5")                                               \
    V(timer_create, timer_create, "GLIBC_2.3.3")                                                   \
    X(signalfd) X(chroot) X(pkey_alloc) X(prctl) X(dlmopen)
/* clang-format on */

#define NEXT_FIELD(name) typeof(name) *name;
#define VERSIONED_NEXT_FIELD(field, name, version) typeof(name) *field;
extern struct next_functions {
    IO_HOOKS(NEXT_FIELD)
    OTHER_HOOKS(NEXT_FIELD)
    REQUIRED_HOOKS(NEXT_FIELD, VERSIONED_NEXT_FIELD)
    bool io_is_in_libc; /* no other library interposes the I/O calls */
} next_functions;

void next_resolve(void);

#define NEXT(name) (unlikely(!next_functions.name) ? next_resolve() : (void)0, next_functions.name)

/* In place of the next function: enters the runtime with its system call, and sets errno. */
static inline long call_through_runtime(const long words[7]) {
    long result = trampoline_syscall(words);
    if (!is_error(result))
        return result;
    errno = (int)-result;
    return -1;
}
