#include "runtime/io/progress.h"

#include "runtime/io/control_message.h"
#include "runtime/io/fd_lifetime.h"

#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <asm/termbits.h>
#include <poll.h>
#include <sys/stat.h>

long vector_get_length(const struct iovec *vector, size_t count) {
    constexpr uintptr_t USER_ADDRESS_END = (1UL << 47) - PAGE;
    long length = 0;
    if (count > UIO_MAXIOV)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct iovec buffer;
        if (!copy_in(&buffer, &vector[i]) || buffer.iov_len > USER_ADDRESS_END ||
            (uintptr_t)buffer.iov_base > USER_ADDRESS_END - buffer.iov_len)
            return -1;
        length += (long)buffer.iov_len;
    }
    return length;
}

/* The rest of the buffer that byte number `offset` lies in, and its index; or -1 past the last. */
static long find_buffer(const struct iovec *vector, size_t length, size_t offset,
                        struct iovec *rest) {
    for (size_t i = 0; i < length && copy_in(rest, &vector[i]); i++) {
        if (offset < rest->iov_len) {
            *rest = (struct iovec){(char *)rest->iov_base + offset, rest->iov_len - offset};
            return (long)i;
        }
        offset -= rest->iov_len;
    }
    return -1;
}

bool file_is_interruptible_device(struct file_ref *file) {
    enum { ZERO = 0x105, FULL = 0x107, RANDOM = 0x108, URANDOM = 0x109 };
    struct stat status = {};
    file_ref_attempt(file, (long[7]){SYS_fstat, 0, (long)&status});
    return S_ISCHR(status.st_mode) && (status.st_rdev == ZERO || status.st_rdev == FULL ||
                                       status.st_rdev == RANDOM || status.st_rdev == URANDOM);
}

static bool reject_descriptor([[maybe_unused]] int fd) { return false; }

/* A receive on a Unix stream stops after passed descriptors, even if it has no room for them. */
static bool has_received_descriptors(const struct transfer *transfer, const struct msghdr *header) {
    bool may_pass_credentials = transfer->file->pin_reason != PIN_NONE;
    return transfer->kind == KIND_UNIX_STREAM &&
           ((header->msg_flags & MSG_CTRUNC && !may_pass_credentials) ||
            !visit_passed_descriptors(header, reject_descriptor));
}

COLD static void add_messages(struct call *call, const struct transfer *transfer, long count) {
    struct mmsghdr last;
    struct iovec rest;
    call->done = call_get_next_message(call) + count;
    bool is_partial =
        copy_in(&last, (struct mmsghdr *)call->arg[1] + call->done - 1) &&
        (transfer->direction == WRITING ||
         (transfer_waits_for_all(transfer) && call_was_kicked(call) &&
          !has_received_descriptors(transfer, &last.msg_hdr))) &&
        find_buffer(last.msg_hdr.msg_iov, last.msg_hdr.msg_iovlen, last.msg_len, &rest) >= 0;
    call->partial = is_partial ? last.msg_len : 0;
}

void transfer_add_progress(struct call *call, struct transfer *transfer, long result) {
    struct msghdr header;
    if (unlikely(transfer->counts_messages)) {
        add_messages(call, transfer, result);
        return;
    }
    call->done += result;
    if (unlikely(transfer->header) && copy_in(&header, transfer->header))
        transfer->has_ended = has_received_descriptors(transfer, &header);
}

static long query_file(const struct transfer *transfer, unsigned request, void *answer) {
    return file_ref_attempt(transfer->file, (long[7]){SYS_ioctl, 0, request, (long)answer});
}

static int count_queued_bytes(const struct transfer *transfer) {
    int count = 0;
    query_file(transfer, FIONREAD, &count);
    return count;
}

COLD struct read_minimum terminal_query_minimum(struct file_ref *file) {
    struct termios modes = {};
    if (file_ref_attempt(file, (long[7]){SYS_ioctl, 0, TCGETS, (long)&modes}) ||
        modes.c_lflag & ICANON ||
        !file_ref_attempt(file, (long[7]){SYS_ioctl, 0, TIOCGPTN, (long)&(int){}}))
        return (struct read_minimum){}; /* a master reports the modes of its slave */
    return (struct read_minimum){modes.c_cc[VMIN], modes.c_cc[VTIME] * 100};
}

COLD static struct read_minimum query_minimum(const struct transfer *transfer) {
    if (transfer->counts_messages || transfer->direction == WRITING ||
        transfer->socket_flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
        return (struct read_minimum){};
    if (is_stream_kind(transfer->kind))
        return (struct read_minimum){file_ref_get_option(transfer->file, SO_RCVLOWAT), 0};
    return transfer->kind == KIND_TERMINAL ? terminal_query_minimum(transfer->file)
                                           : (struct read_minimum){};
}

bool transfer_is_complete(const struct call *call, const struct transfer *transfer) {
    struct iovec rest;
    if (unlikely(transfer->counts_messages)) {
        bool has_timed_out = transfer->direction == READING && read_timespec(call->arg[4]) <= 0;
        return (size_t)call_get_next_message(call) >=
               (transfer->whole && !has_timed_out ? transfer->vector_length : 1);
    }
    return transfer->has_ended || call->done >= MAX_BYTES_PER_CALL ||
           find_buffer(transfer->vector, transfer->vector_length, call->done, &rest) < 0 ||
           (!transfer->whole && call->done >= query_minimum(transfer).byte_count);
}

/* Makes `message` name at most `limit` bytes from number `offset` on, in `capacity` entries. */
static void select_bytes(struct msghdr *message, size_t offset, size_t limit, struct iovec *entries,
                         size_t capacity) {
    long index = find_buffer(message->msg_iov, message->msg_iovlen, offset, entries);
    size_t count = index < 0 ? 0 : MIN(message->msg_iovlen - index, capacity);
    if (count > 1 &&
        !machine_copy(entries + 1, message->msg_iov + index + 1, (count - 1) * sizeof *entries))
        count = 1;
    for (size_t i = 0; i < count; i++)
        limit -= entries[i].iov_len = MIN(entries[i].iov_len, limit);
    *message = (struct msghdr){.msg_iov = entries, .msg_iovlen = count};
}

static long make_attempt(struct call *call, const struct transfer *transfer, long words[7],
                         int socket_flags) {
    return socket_flags & MSG_DONTWAIT ? file_ref_attempt(transfer->file, words)
                                       : file_refs_call_kernel(call->self, words);
}

static void copy_out_receive_results(struct msghdr *target, const struct msghdr *source) {
    copy_out(&target->msg_controllen, &source->msg_controllen);
    copy_out(&target->msg_flags, &source->msg_flags);
}

/* The control data of a stream describes the last piece, so each piece overwrites it. */
static long receive_piece(struct call *call, const struct transfer *transfer, struct msghdr *piece,
                          int socket_flags) {
    if (transfer->header && copy_in(&piece->msg_control, &transfer->header->msg_control))
        piece->msg_controllen = call->self->io.control_capacity;
    long result = make_attempt(call, transfer, (long[7]){SYS_recvmsg, 0, (long)piece, socket_flags},
                               socket_flags);
    if (result > 0 && transfer->header)
        copy_out_receive_results(transfer->header, piece);
    return result;
}

static bool continues_after_fallback(const struct call *call) {
    return runtime_mode == MODE_FALLBACK && call->done;
}

/* `length` is in scratch memory, which outlives the call. */
static void publish_remainder(struct call *call, size_t *length) {
    if (continues_after_fallback(call))
        store_release(&call->self->io.remainder_length, length);
}

/* Descriptors go with the first piece of a message, and other control data with every piece. */
static void repeat_control_data(struct msghdr *piece, const struct msghdr *address) {
    struct msghdr original;
    if (copy_in(&original, address) && visit_passed_descriptors(&original, reject_descriptor)) {
        piece->msg_control = original.msg_control;
        piece->msg_controllen = original.msg_controllen;
    }
}

void transfer_prepare_to_forbid_restart(const struct call *call) {
    struct file_ref *output = file_ref_find(call->self, call->number == SYS_sendfile ? 0 : 2);
    /* A file does not block, and the duplicate's close would release the program's locks on it. */
    if (call->done && output && output->kind != KIND_FILE)
        file_ref_move_to_duplicate(output);
}

static long move_bytes(struct call *call, const struct transfer *transfer, size_t offset,
                       size_t limit, int socket_flags) {
    struct iovec first;
    size_t length = transfer->vector_length;
    struct iovec *entries = length > 1 || continues_after_fallback(call)
                                ? thread_get_scratch(call->self, length * sizeof first)
                                : nullptr;
    struct msghdr rest = {.msg_iov = (struct iovec *)transfer->vector, .msg_iovlen = length};
    select_bytes(&rest, offset, limit, entries ?: &first, entries ? length : 1);
    if (entries)
        publish_remainder(call, &entries->iov_len);
    bool reads = transfer->direction == READING;
    bool is_socket = is_socket_kind(transfer->kind);
    if (is_socket && reads)
        return receive_piece(call, transfer, &rest, socket_flags);
    if (call->number == SYS_sendmsg)
        repeat_control_data(&rest, (struct msghdr *)call->arg[1]);
    int file_flags = call_get_file_flags(call) | (socket_flags & MSG_DONTWAIT ? RWF_NOWAIT : 0);
    long number =
        file_flags ? (reads ? SYS_preadv2 : SYS_pwritev2) : (reads ? SYS_readv : SYS_writev);
    long words[7] = {number, 0, (long)rest.msg_iov, (long)rest.msg_iovlen, -1, 0, file_flags};
    if (is_socket && (socket_flags || transfer->file->pin_reason != PIN_FILTER)) {
        words[0] = SYS_sendmsg;
        words[2] = (long)&rest;
        words[3] = (socket_flags | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
    }
    return make_attempt(call, transfer, words, socket_flags);
}

/* Waits for the rest of SO_RCVLOWAT or VMIN, and then takes what else has come with it. */
static long read_to_minimum(struct call *call, const struct transfer *transfer) {
    struct read_minimum minimum = query_minimum(transfer);
    long missing = MAX(minimum.byte_count - call->done, 0);
    if (minimum.gap_milliseconds) {
        struct pollfd query = {transfer->file->fd, POLLIN, 0};
        long ready =
            kernel_call(call->self, (long[7]){SYS_poll, (long)&query, 1, minimum.gap_milliseconds});
        if (ready <= 0)
            return ready;
    }
    long result =
        move_bytes(call, transfer, call->done, missing, transfer->socket_flags | MSG_WAITALL);
    int queued =
        result == missing && runtime_mode == MODE_ACTIVE ? count_queued_bytes(transfer) : 0;
    if (!queued)
        return result;
    int flags = transfer->socket_flags | (is_socket_kind(transfer->kind) ? MSG_DONTWAIT : 0);
    return result + MAX(move_bytes(call, transfer, call->done + result, queued, flags), 0);
}

/* A recvmmsg that a signal ends leaves EINTR or ERESTARTSYS as the socket's pending error. */
static long move_batch(struct call *call, const struct transfer *transfer, struct mmsghdr *messages,
                       long count, int socket_flags) {
    long timeout_address = transfer->direction == READING ? call->arg[4] : 0;
    long words[7] = {call->number, 0, (long)messages, count, socket_flags, timeout_address};
    long result = make_attempt(call, transfer, words, socket_flags);
    if (transfer->direction == READING && !(socket_flags & (MSG_DONTWAIT | MSG_WAITFORONE)) &&
        result > 0 && result < count && call_was_kicked(call))
        file_ref_get_option(transfer->file, SO_ERROR);
    return result;
}

static long move_messages(struct call *call, const struct transfer *transfer, int socket_flags) {
    struct mmsghdr *originals = (struct mmsghdr *)call->arg[1] + call_get_next_message(call);
    long count = transfer_takes_single_messages(transfer)
                     ? 1
                     : (long)transfer->vector_length - call_get_next_message(call);
    bool reads = transfer->direction == READING;
    size_t *control_capacity = &call->self->io.control_capacity;
    if (!call->partial && !transfer_waits_for_all(transfer) && !continues_after_fallback(call))
        return move_batch(call, transfer, originals, count, socket_flags);

    /* The first header must skip what has been moved, and a receive overwrites the capacity for
     * control data that a later piece needs. So the call gets a copy of all headers. */
    struct mmsghdr *copies =
        thread_get_scratch(call->self, count * sizeof *copies + UIO_MAXIOV * sizeof(struct iovec));
    if (!copies || !machine_copy(copies, originals, count * sizeof *copies))
        return call->partial ? 0 : move_batch(call, transfer, originals, count, socket_flags);
    if (call->partial) {
        void *control = copies->msg_hdr.msg_control;
        select_bytes(&copies->msg_hdr, call->partial, SIZE_MAX, (struct iovec *)(copies + count),
                     UIO_MAXIOV);
        copies->msg_hdr.msg_control = control;
        if (reads)
            copies->msg_hdr.msg_controllen = *control_capacity;
        else
            repeat_control_data(&copies->msg_hdr, &originals->msg_hdr);
    }
    publish_remainder(call, &copies->msg_hdr.msg_iovlen);
    long moved = move_batch(call, transfer, copies, count, socket_flags);
    copies->msg_len += call->partial;
    for (long i = 0; i < moved; i++) {
        struct msghdr *original = &originals[i].msg_hdr;
        copy_out(&originals[i].msg_len, &copies[i].msg_len);
        if (reads && (i || !call->partial)) {
            copy_in(control_capacity, &original->msg_controllen);
            copy_out(&original->msg_namelen, &copies[i].msg_hdr.msg_namelen);
        }
        if (reads)
            copy_out_receive_results(original, &copies[i].msg_hdr);
    }
    return moved;
}

/*
 * A call that has moved something stops at the urgent mark. It also stops at an error, once it has
 * read what came before, and leaves the error for the next call. Only a Unix stream consumes it.
 */
static bool is_at_boundary(const struct transfer *transfer) {
    int events = file_ref_poll(transfer->file, POLLPRI);
    bool reads_stream = transfer->direction == READING && is_stream_kind(transfer->kind);
    int is_at_mark = 0;
    if (reads_stream && events & POLLPRI && !transfer->counts_messages)
        query_file(transfer, SIOCATMARK, &is_at_mark);
    int error_events = is_stream_kind(transfer->kind) ? POLLERR | POLLHUP : POLLERR;
    bool keeps_error =
        transfer->kind != KIND_UNIX_STREAM || (transfer->counts_messages && reads_stream);
    return is_at_mark || (keeps_error && (events & error_events) == error_events &&
                          !(reads_stream && count_queued_bytes(transfer)));
}

/* A send that fails in the middle of its data raises no SIGPIPE. */
static long send_remainder(struct call *call, const struct transfer *transfer, int socket_flags) {
    long result =
        transfer->counts_messages
            ? move_messages(call, transfer, socket_flags | (call->partial ? MSG_NOSIGNAL : 0))
            : move_bytes(call, transfer, call->done, SIZE_MAX, socket_flags);
    if (result == -EPIPE && is_unix_kind(transfer->kind))
        file_ref_get_option(transfer->file, SO_ERROR); /* which a blocked send consumes */
    return result;
}

COLD long transfer_move_remainder(struct call *call, struct transfer *transfer, bool may_block) {
    int socket_flags = transfer->socket_flags | (may_block ? 0 : MSG_DONTWAIT);
    if (call->done && is_socket_kind(transfer->kind) && is_at_boundary(transfer))
        return 0;
    if (transfer->direction == WRITING && call->done && is_socket_kind(transfer->kind))
        return send_remainder(call, transfer, socket_flags);
    if (transfer->counts_messages)
        return move_messages(call, transfer, socket_flags);
    /* A peek has consumed nothing, unless SO_PEEK_OFF advances with it, so it starts again. */
    if (transfer->direction == READING && socket_flags & MSG_PEEK &&
        file_ref_get_option(transfer->file, SO_PEEK_OFF) < 0) {
        long result = move_bytes(call, transfer, 0, SIZE_MAX, socket_flags);
        call->done = result > 0 ? 0 : call->done;
        return result;
    }
    return transfer->whole ? move_bytes(call, transfer, call->done, SIZE_MAX, socket_flags)
                           : read_to_minimum(call, transfer);
}
