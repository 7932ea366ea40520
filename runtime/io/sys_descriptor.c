/* sys_descriptor.c: calls that close, copy or change descriptors. */
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/parking.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/terminal.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/registry.h"
#include "runtime/signal/direct.h"

#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

constexpr long NO_FREE_FD = -EMFILE; /* no call that closes a number fails so */

/* Runs `close_numbers`. If a call in progress needs the kernel to hold its file, it falls back. */
static inline long close_or_fall_back(struct call *call,
                                      long (*close_numbers)(struct call *, enum overflow_policy)) {
    long result = close_numbers(call, OVERFLOW_REFUSE);
    if (likely(result != NO_FREE_FD))
        return result;
    result = call_restart_on_kernel_thread("the program needs every descriptor");
    return is_restart(result) ? result : close_numbers(call, OVERFLOW_REVOKE);
}

/* For close, dup2 and dup3. */
static long close_number(struct call *call, enum overflow_policy policy) {
    bool replaces = call->number != SYS_close;
    int fd = (int)call->arg[replaces];
    struct descriptor *descriptor = descriptor_peek(fd);
    /* Programs close every number up to their limit, which must not fill the table. */
    if (unlikely(!descriptor) && !replaces && kernel(fcntl, fd, F_GETFD) == -EBADF)
        return -EBADF;
    descriptor = descriptor ?: descriptor_get(fd);
    if (unlikely(!descriptor))
        return call_kernel(call);
    long result = !descriptor_begin_close(descriptor, fd, policy) ? NO_FREE_FD
                  : replaces                                      ? kernel_call_words(call->words)
                                                                  : call_kernel(call);
    descriptor_end_close(descriptor);
    return result;
}

HOT long sys_close(struct call *call) {
    long result = close_or_fall_back(call, close_number);
    /* The number is free once the kernel has begun, and must not be closed again. */
    return is_restart(result) && result != RESTART_ALWAYS ? -EINTR : result;
}

static long close_around_internal_fds(unsigned first, unsigned last) {
    long result = 0;
    internal_fds_lock();
    for (unsigned from = first; !result;) {
        unsigned internal = internal_fd_find(from, UINT_MAX);
        if (from < internal)
            result = kernel(close_range, from, MIN(internal - 1, last), 0);
        if (internal >= last)
            break;
        from = internal + 1;
    }
    internal_fds_unlock();
    return result;
}

static long close_range_of_numbers(struct call *call, enum overflow_policy policy) {
    unsigned first = call->arg[0];
    unsigned last = call->arg[1];
    long result = descriptors_begin_close(first, last, policy)
                      ? close_around_internal_fds(first, last)
                      : NO_FREE_FD;
    descriptors_end_close();
    return result;
}

long sys_close_range(struct call *call) {
    unsigned flags = call->arg[2];
    if (flags & CLOSE_RANGE_UNSHARE)
        return call_restart_after_fallback(call, "a thread takes a descriptor table of its own");
    if (flags || (unsigned)call->arg[0] > (unsigned)call->arg[1])
        return call_kernel(call);
    return close_or_fall_back(call, close_range_of_numbers);
}

long sys_dup(struct call *call) {
    descriptor_mark_shared(call->arg[0]);
    long copy = call_kernel(call);
    descriptor_created(copy, KIND_UNKNOWN);
    descriptor_copy_history(copy, call->arg[0]);
    return copy;
}

long sys_dup2(struct call *call) {
    int source = (int)call->arg[0];
    int target = (int)call->arg[1];
    struct rlimit limit = {0, 0};
    bool has_invalid_flags = call->number == SYS_dup3 && (int)call->arg[2] & ~O_CLOEXEC;
    if (source == target || has_invalid_flags || kernel(fcntl, source, F_GETFD) == -EBADF)
        return call_kernel(call);
    if (is_internal_fd(target)) {
        kernel(prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
        if ((rlim_t)target >= limit.rlim_cur)
            return -EBADF;
        if (!fd_vacate_duplicate(target) || !internal_fd_vacate(target))
            return call_restart_after_fallback(call, "the program needs every descriptor");
    }
    descriptor_mark_shared(source);
    long result = close_or_fall_back(call, close_number);
    descriptor_copy_history(result, source);
    return result;
}

/* Signals for a descriptor can be aimed at one thread, which then needs the kernel to know it. */
static long set_owner(struct call *call) {
    struct f_owner_ex owner;
    if (!copy_in(&owner, call->arg[2]) || !thread_find_by_id(owner.pid))
        return call_kernel(call);
    if (owner.type != F_OWNER_TID) {
        owner.pid = get_main_thread()->id;
        return call_kernel_with(call, 2, (long)&owner);
    }
    /* Which signal it will be can change later. */
    long tid = bind_for_signals(owner.pid, ~0UL, "signals from a descriptor");
    owner.pid = (int)tid;
    return tid < 0 ? tid : call_kernel_with(call, 2, (long)&owner);
}

static long get_owner(struct call *call) {
    struct f_owner_ex owner;
    long result = call_kernel(call);
    if (!result && copy_in(&owner, call->arg[2]) && owner.type == F_OWNER_TID) {
        owner.pid = binding_find_owner_id(owner.pid) ?: owner.pid;
        copy_out(call->arg[2], &owner);
    }
    return result;
}

static long change_modes(struct call *call) {
    long result = call_kernel(call);
    descriptor_modes_changed(call->arg[0]);
    /* The kernel sends SIGIO depending on whether a call is blocked, or has failed with EAGAIN. */
    if (!result && call->number == SYS_fcntl && call->arg[2] & O_ASYNC)
        descriptor_settings_changed(call->arg[0], PIN_ASYNC);
    return result;
}

/* These wait for a lock, unlike the rest of fcntl. */
static long wait_for_lock(struct call *call, int nonblocking_command) {
    long result = call_kernel_with(call, 1, nonblocking_command);
    if (!result)
        return result;
    thread_pin(call->self);
    result = call_kernel(call);
    thread_unpin(call->self);
    return result;
}

long sys_fcntl(struct call *call) {
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        internal_fds_keep_clear_of((int)call->arg[2]);
        return sys_dup(call);
    case F_SETFL:
        return change_modes(call);
    case F_SETLKW:
        return wait_for_lock(call, F_SETLK);
    case F_OFD_SETLKW:
        return wait_for_lock(call, F_OFD_SETLK);
    case F_SETOWN:
        return thread_find_by_id((int)call->arg[2])
                   ? call_kernel_with(call, 2, get_main_thread()->id)
                   : call_kernel(call);
    case F_SETOWN_EX:
        return set_owner(call);
    case F_GETOWN_EX:
        return get_owner(call);
    default:
        return call_kernel(call);
    }
}

static long run_ioctl(struct call *call) {
    unsigned request = call->arg[1];
    int owner;
    if (request == FIONBIO)
        return change_modes(call);
    if ((request == FIOSETOWN || request == SIOCSPGRP) && copy_in(&owner, call->arg[2]) &&
        thread_find_by_id(owner))
        return call_kernel_with(call, 2, (long)&get_main_thread()->id);
    return is_job_control_request(request) ? terminal_control(call) : call_kernel(call);
}

long sys_ioctl(struct call *call) {
    long result = run_ioctl(call);
    if (!is_error(result))
        descriptor_settings_changed(call->arg[0], parking_check_ioctl(call->arg[1]));
    return result;
}

long sys_create_descriptor(struct call *call) {
    long fd = call_kernel_with_real_ids(call);
    descriptor_created(fd, KIND_UNKNOWN);
    return fd;
}

/* For a call whose other results are zero, or Landlock's version if the flags ask for that. */
long sys_may_create_descriptor(struct call *call) {
    long result = call_kernel(call);
    if (result > 0 && (call->number != SYS_landlock_create_ruleset || !(unsigned)call->arg[2]))
        descriptor_created(result, KIND_UNKNOWN);
    return result;
}

long sys_pipe(struct call *call) {
    int ends[2];
    bool nonblocking = call->number == SYS_pipe2 && call->arg[1] & O_NONBLOCK;
    long result = call_kernel(call);
    if (!result && copy_in(&ends, call->arg[0]))
        descriptors_pair(descriptor_created_private(ends[0], KIND_PIPE, nonblocking),
                         descriptor_created_private(ends[1], KIND_PIPE, nonblocking), ends);
    return result;
}

long sys_eventfd(struct call *call) {
    long fd = call_kernel(call);
    bool nonblocking = call->number == SYS_eventfd2 && call->arg[1] & EFD_NONBLOCK;
    struct descriptor *descriptor = descriptor_created_private(fd, KIND_EVENTFD, nonblocking);
    descriptors_pair(descriptor, descriptor, (int[]){(int)fd, (int)fd});
    return fd;
}

long sys_timerfd_create(struct call *call) {
    long fd = call_kernel(call);
    descriptor_created_private(fd, KIND_TIMERFD, call->arg[1] & TFD_NONBLOCK);
    return fd;
}

long sys_setrlimit(struct call *call) {
    bool by_id = call->number == SYS_prlimit64;
    if ((int)call->arg[by_id] != RLIMIT_NOFILE)
        return call_kernel_with_real_ids(call);
    internal_fds_lock();
    long result = call_kernel_with_real_ids(call);
    internal_fds_unlock();
    return result;
}
