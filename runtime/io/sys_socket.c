/* sys_socket.c: making sockets, connecting them and setting their options. */
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/parking.h"
#include "runtime/io/poller.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/transfer.h"

#include <fcntl.h>
#include <sys/socket.h>

static struct descriptor *track_socket(long fd, const struct call *call) {
    enum descriptor_kind kind =
        parking_classify_socket((int)call->arg[0], (int)call->arg[1], (int)call->arg[2]);
    return descriptor_created_private(fd, kind, call->arg[1] & SOCK_NONBLOCK);
}

long sys_socket(struct call *call) {
    pollers_grow();
    long fd = call_kernel(call);
    track_socket(fd, call);
    return fd;
}

long sys_socketpair(struct call *call) {
    int ends[2];
    pollers_grow();
    long result = call_kernel(call);
    if (!result && copy_in(&ends, call->arg[3]))
        descriptors_pair(track_socket(ends[0], call), track_socket(ends[1], call), ends);
    return result;
}

static bool has_free_number(int open_fd) {
    long copy = kernel(fcntl, open_fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && !kernel(close, copy);
}

/* The kernel allocates the new number before it waits. */
static bool accept_would_block([[maybe_unused]] const struct call *call, int fd,
                               [[maybe_unused]] enum direction direction) {
    return socket_get_option(fd, SO_ACCEPTCONN) > 0 &&
           (internal_fds_have_room() || has_free_number(fd));
}

/* An accepted socket has its listener's options. Timeouts are asked for if it ever has to wait. */
static void inherit_options(struct descriptor *accepted, const struct file_ref *listener) {
    const struct descriptor *source = file_ref_peek_descriptor(listener);
    bool has_no_timeouts = descriptor_get_cached_timeout(source, READING) == NEVER &&
                           !load_acquire(&source->timeouts[WRITING]);
    uint8_t known = has_no_timeouts ? load_acquire(&source->known) & KNOWN_TIMEOUTS : 0;
    descriptor_raise_pin_reason(accepted,
                                MAX(listener->pin_reason, load_acquire(&source->pin_reason)));
    accepted->known = KNOWN_BLOCKING | (file_ref_has_moved(listener) ? 0 : known);
}

long sys_accept(struct call *call) {
    int flags = call->number == SYS_accept4 ? (int)call->arg[3] : 0;
    if (flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC))
        return call_kernel_on_files(call);
    pollers_grow();
    const struct file_ref *listener = call_acquire_file(call, 0);
    long fd = call_when_ready(
        call, (struct ready_call){.direction = READING, .may_park = accept_would_block});
    if (!listener || !is_socket_kind(listener->kind)) {
        descriptor_created(fd, KIND_UNKNOWN);
        return fd;
    }
    struct descriptor *accepted =
        descriptor_created_private(fd, listener->kind, flags & SOCK_NONBLOCK);
    if (accepted)
        inherit_options(accepted, listener);
    return fd;
}

/* No flag makes one connect non-blocking, so the file is, for an instant. Nobody else has it. */
static long start_connecting(struct call *call, struct file_ref *socket) {
    int fd = file_ref_begin_attempt(socket);
    long flags = kernel(fcntl, fd, F_GETFL);
    kernel(fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    long result = kernel(connect, fd, call->arg[1], call->arg[2]);
    kernel(fcntl, fd, F_SETFL, flags);
    file_ref_end_attempt(socket);
    return result;
}

/* On success a second connect marks the socket as connected. On failure it might start anew. */
static long finish_connecting(struct call *call, struct file_ref *socket) {
    struct sockaddr null_target = {.sa_family = AF_UNSPEC};
    int fd = file_ref_begin_attempt(socket);
    int error = socket_get_option(fd, SO_ERROR);
    if (error > 0) /* as the kernel resets one that has failed */
        kernel(connect, fd, &null_target, sizeof null_target);
    file_ref_end_attempt(socket);
    return error > 0 ? -error : call_kernel_on_files(call);
}

static long connect_in_kernel(struct call *call, const struct file_ref *socket) {
    long result = call_kernel_pinned(
        call, WRITING, is_pinning(socket->pin_reason) ? socket->pin_reason : PIN_NONE);
    bool has_timed_out = call->deadline && (result == -EAGAIN || result == -EALREADY);
    return has_timed_out && !is_unix_kind(socket->kind) ? -EINPROGRESS : result;
}

long sys_connect(struct call *call) {
    struct file_ref *socket = call_acquire_file(call, 0);
    if (!socket)
        return call_kernel(call);
    if (is_pinning(socket->pin_reason) || call_blocks_in_kernel(call) || socket->kind != KIND_TCP ||
        !descriptor_is_private(file_ref_peek_descriptor(socket)) ||
        !file_ref_get_timeout(socket, WRITING))
        return connect_in_kernel(call, socket);
    bool is_restarted = socket->armed;
    long started = start_connecting(call, socket);
    if (started != -EINPROGRESS && started != -EALREADY)
        return started;
    long result =
        call_when_ready(call, (struct ready_call){.direction = WRITING, .make = finish_connecting});
    return result != -EAGAIN ? result : is_restarted ? -EINPROGRESS : started;
}

/* The poller has no event for a Unix socket that is shut down for writing. */
long sys_shutdown(struct call *call) {
    long result = call_kernel(call);
    struct descriptor *descriptor = result ? nullptr : descriptor_peek(call->arg[0]);
    if (descriptor && is_unix_kind(load_relaxed(&descriptor->kind))) {
        file_refs_wake_writers(descriptor);
        file_refs_wake_writers(descriptor_get_peer(descriptor));
    }
    return result;
}

/* These only drop or weaken what is known, which is safe even if the number has a new file. */
long sys_setsockopt(struct call *call) {
    int level = (int)call->arg[1];
    int name = (int)call->arg[2];
    long result = call_kernel(call);
    if (result)
        return result;
    if (is_timeout_option(level, name))
        descriptor_modes_changed(call->arg[0]);
    descriptor_settings_changed(call->arg[0], parking_check_option(level, name, call->arg[3]));
    return result;
}
