/* sys_read_write.c: finds the form of each call that cannot block, for its kind of descriptor. */
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/syscall_filter.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/terminal.h"
#include "runtime/io/transfer.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <poll.h>

static bool is_open_for([[maybe_unused]] const struct call *call, int fd,
                        enum direction direction) {
    return fd_is_open_for(fd, direction);
}

/* Of a read or write, or -1 if it is invalid. The other calls truncate a length before that check.
 */
COLD static long get_buffer_length(const struct call *call) {
    return vector_get_length(&(struct iovec){(void *)call->arg[1], call->arg[2]}, 1);
}

static long get_write_length(const struct call *call) {
    return call->number == SYS_write
               ? call->arg[2]
               : vector_get_length((struct iovec *)call->arg[1], call->arg[2]);
}

/* Whether a call on a pipe that poll reports as not ready would block. */
static bool pipe_would_block(const struct call *call, int fd, enum direction direction) {
    if (!fd_is_open_for(fd, direction))
        return false;
    if (direction == WRITING) {
        /* A write appends its length modulo PAGE to the last buffer, if that has room. */
        long appended = get_write_length(call) % PAGE;
        int queued = 0;
        return !appended || (!kernel(ioctl, fd, FIONREAD, &queued) &&
                             kernel(fcntl, fd, F_GETPIPE_SZ) - queued < appended);
    }
    /* A FIFO that has never had a writer reads as ended, but polls as silent. With a null buffer
     * this cannot consume a byte. */
    return fd_is_open_for(fd, WRITING) ||
           kernel(vmsplice, fd, (&(struct iovec){nullptr, 1}), 1, SPLICE_F_NONBLOCK) == -EAGAIN;
}

COLD static long transfer_when_ready(struct call *call, struct transfer *transfer) {
    if (call->done || !transfer_has_valid_buffers(transfer))
        return transfer_in_kernel(call, transfer, PIN_ARGUMENTS);
    struct ready_call plan = {.direction = transfer->direction,
                              .may_park =
                                  transfer->kind == KIND_PIPE ? pipe_would_block : is_open_for};
    return transfer_account(call, transfer,
                            transfer->kind == KIND_TERMINAL
                                ? terminal_transfer(call, transfer->direction)
                                : call_when_ready(call, plan));
}

/* For a write that is not expected to block. If it does, it is pinned, which is never wrong. */
static long write_directly(struct call *call, const struct descriptor *descriptor) {
    long written = call_kernel_on_files(call);
    file_refs_wake_peer(descriptor, written);
    return written;
}

/* Plain write is much cheaper than the form that cannot block. */
static bool fits_in_pipe(const struct call *call, const struct descriptor *pipe) {
    const struct descriptor *reader = descriptor_get_peer(pipe);
    return reader && descriptor_is_private(pipe) && !call->done && call->arg[2] <= PIPE_BUF &&
           descriptor_is_drained(reader, load_relaxed(&reader->edges));
}

/* A plain file's call has no reference yet, and can get one unless its number has been closed. */
COLD static long continue_on_file(struct call *call, struct transfer *transfer, long result) {
    struct file_ref *file = transfer->file;
    if (!file) {
        file = call_acquire_file(call, 0);
        if (!file ||
            load_relaxed(&descriptor_peek(file->original_fd)->generation) != transfer->generation)
            return result;
        transfer->file = file;
        transfer->kind = file->kind;
    }
    if (file->kind == KIND_FILE && !file_is_interruptible_device(file))
        return result;
    transfer->whole |= file->kind == KIND_FILE;
    return transfer_account(call, transfer, result);
}

static inline long transfer_on_file(struct call *call, struct transfer *transfer) {
    if (unlikely(call->done)) {
        transfer->whole = true;
        return transfer_in_kernel(call, transfer, PIN_FILE_TYPE);
    }
    long result = call_kernel_on_files(call);
    return unlikely(call_was_kicked(call)) && result > 0 ? continue_on_file(call, transfer, result)
                                                         : result;
}

static long transfer_on_non_socket(struct call *call, struct transfer *transfer) {
    enum direction direction = transfer->direction;
    enum descriptor_kind kind = transfer->kind;
    if (kind == KIND_FILE)
        return transfer_on_file(call, transfer);
    if (unlikely(call->done) && !transfer->file->armed) /* it has begun in the kernel */
        return transfer_in_kernel(call, transfer, transfer->file->pin_reason);
    struct descriptor *descriptor = file_ref_peek_descriptor(transfer->file);
    if (unlikely(is_thread_file_kind(kind)))
        return io_callbacks.transfer_proc_file(transfer, -1);
    if (kind == KIND_TERMINAL)
        return transfer_when_ready(call, transfer);
    if (direction == WRITING &&
        (kind != KIND_PIPE || (call->number == SYS_write && fits_in_pipe(call, descriptor))))
        return write_directly(call, descriptor);
    if (transfer->file->pin_reason || call_blocks_in_kernel(call) || kind == KIND_EPOLL)
        return transfer_in_kernel(call, transfer, transfer->file->pin_reason);
    if (unlikely(descriptor->lacks_nowait || !filter_allows(CALLS_WITH_RWF_NOWAIT)))
        return transfer_when_ready(call, transfer);
    transfer_set_attempt(transfer, direction == READING ? SYS_preadv2 : SYS_pwritev2,
                         (long)transfer->vector, (long)transfer->vector_length, -1, 0, RWF_NOWAIT);
    long result = transfer_run(call, transfer);
    if (likely(result != -EOPNOTSUPP))
        return result;
    descriptor = file_ref_lock_descriptor(transfer->file);
    descriptor->lacks_nowait = true;
    lock_release(&descriptor->lock);
    return transfer_when_ready(call, transfer);
}

/* ENOTSOCK means that the number has a new file, by a call that is not tracked. */
static inline long reclassify_if_stale(struct call *call, long result) {
    if (likely(result != -ENOTSOCK) || is_pinning(call->self->io.files->pin_reason))
        return result;
    file_refs_release(call->self);
    descriptor_created(call->arg[0], KIND_UNKNOWN);
    return RESTART_ALWAYS;
}

static inline long transfer_buffer(struct call *call, enum direction direction) {
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    struct transfer transfer;
    if (unlikely(buffer.iov_len - 1 >= MAX_BYTES_PER_CALL) && get_buffer_length(call) <= 0)
        return call_kernel(call);
    transfer_begin(&transfer, call, direction, &buffer, 1);
    if (!is_socket_kind(transfer.kind))
        return transfer_on_non_socket(call, &transfer);
    transfer_set_attempt(&transfer, direction == READING ? SYS_recvfrom : SYS_sendto, call->arg[1],
                         call->arg[2], MSG_DONTWAIT, 0, 0);
    transfer.drains_below = transfer.kind == KIND_TCP ? buffer.iov_len : 0;
    return reclassify_if_stale(call, transfer_on_socket(call, &transfer));
}

HOT long sys_read(struct call *call) { return transfer_buffer(call, READING); }
HOT long sys_write(struct call *call) { return transfer_buffer(call, WRITING); }

static bool has_nonempty_buffer(const struct iovec *vector, size_t length) {
    struct iovec piece = {};
    for (size_t i = 0; i < length && !piece.iov_len && copy_in(&piece, &vector[i]); i++) {
    }
    return piece.iov_len;
}

static long transfer_vector(struct call *call, enum direction direction) {
    struct msghdr message = {.msg_iov = (struct iovec *)call->arg[1], .msg_iovlen = call->arg[2]};
    struct transfer transfer;
    if (message.msg_iovlen > UIO_MAXIOV ||
        !has_nonempty_buffer(message.msg_iov, message.msg_iovlen))
        return call_kernel(call);
    transfer_begin(&transfer, call, direction, message.msg_iov, message.msg_iovlen);
    if (!is_socket_kind(transfer.kind))
        return transfer_on_non_socket(call, &transfer);
    transfer_set_attempt(&transfer, direction == READING ? SYS_recvmsg : SYS_sendmsg,
                         (long)&message, MSG_DONTWAIT, 0, 0, 0);
    return reclassify_if_stale(call, transfer_on_socket(call, &transfer));
}

long sys_readv(struct call *call) { return transfer_vector(call, READING); }
long sys_writev(struct call *call) { return transfer_vector(call, WRITING); }

/* For the calls that take an offset, which is -1 for the descriptor's if they take flags too. */
static inline long transfer_at_offset(struct call *call, enum direction direction) {
    long offset = call->arg[3];
    bool takes_flags = call->number == SYS_preadv2 || call->number == SYS_pwritev2;
    if (takes_flags && offset == -1 && !call_get_file_flags(call))
        return transfer_vector(call, direction);
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    struct transfer transfer;
    if (call->number == SYS_pread64 || call->number == SYS_pwrite64)
        transfer_begin(&transfer, call, direction, &buffer, 1);
    else
        transfer_begin(&transfer, call, direction, buffer.iov_base, buffer.iov_len);
    transfer.socket_flags = call_get_file_flags(call) & RWF_NOWAIT ? MSG_DONTWAIT : 0;
    if (likely(transfer.kind == KIND_FILE))
        return transfer_on_file(call, &transfer);
    if (!is_thread_file_kind(transfer.kind))
        return transfer_in_kernel(call, &transfer, PIN_ARGUMENTS);
    return direction == READING && offset >= (takes_flags ? -1 : 0)
               ? io_callbacks.transfer_proc_file(&transfer, offset)
               : call_kernel_on_files(call);
}

HOT long sys_pread(struct call *call) { return transfer_at_offset(call, READING); }
HOT long sys_pwrite(struct call *call) { return transfer_at_offset(call, WRITING); }

long sys_getrandom(struct call *call) {
    long length = (long)MIN((size_t)call->arg[1], (size_t)MAX_BYTES_PER_CALL);
    long words[7] = {SYS_getrandom, call->arg[0] + call->done, length - call->done, call->arg[2]};
    return call_add_count(call, kernel_call(call->self, words), length);
}

/* Only a message header tells whether passed descriptors have ended the call. */
COLD static long receive_whole_from_unix(struct call *call, struct transfer *transfer) {
    struct msghdr header = {.msg_iov = (struct iovec *)transfer->vector, .msg_iovlen = 1};
    if (call->arg[4] || call->arg[2] < 0)
        return transfer_in_kernel(call, transfer, PIN_ARGUMENTS);
    transfer->header = &header;
    call->self->io.control_capacity = 0;
    transfer_set_attempt(transfer, SYS_recvmsg, (long)&header,
                         transfer->socket_flags | MSG_DONTWAIT, 0, 0, 0);
    long result = transfer_on_socket(call, transfer);
    transfer->header = nullptr;
    return result;
}

static inline long transfer_with_address(struct call *call, enum direction direction) {
    struct iovec buffer = {(void *)call->arg[1], call->arg[2]};
    int flags = (int)call->arg[3];
    struct transfer transfer;
    transfer_begin(&transfer, call, direction, &buffer, 1);
    if (!is_socket_kind(transfer.kind))
        return call_kernel_on_files(call);
    transfer_set_attempt(&transfer, call->number, call->arg[1], call->arg[2], flags | MSG_DONTWAIT,
                         call->arg[4], call->arg[5]);
    transfer.socket_flags = flags;
    transfer.whole |= transfer_waits_for_all(&transfer);
    if (direction == READING && transfer.kind == KIND_TCP && !transfer.whole)
        transfer.drains_below = buffer.iov_len;
    if (unlikely(transfer.kind == KIND_UNIX_STREAM && direction == READING && transfer.whole))
        return receive_whole_from_unix(call, &transfer);
    return transfer_on_addressed_socket(call, &transfer, call->arg[4]);
}

long sys_recvfrom(struct call *call) { return transfer_with_address(call, READING); }
long sys_sendto(struct call *call) { return transfer_with_address(call, WRITING); }
