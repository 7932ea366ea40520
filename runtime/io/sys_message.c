/* sys_message.c: socket calls that take message headers, which may carry descriptors. */
#include "runtime/io/control_message.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/file_timer.h"
#include "runtime/io/internal_fd.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/transfer.h"
#include "runtime/signal/side_effect.h"

static bool track_received_fd(int fd) {
    descriptor_created(fd, KIND_UNKNOWN);
    file_signals_adopt(fd);
    return true;
}

static void track_received_fds(const struct msghdr *address) {
    struct msghdr message;
    if (copy_in(&message, address))
        visit_passed_descriptors(&message, track_received_fd);
}

/* False for an internal descriptor. */
static bool track_sent_fd(int fd) {
    descriptor_mark_shared(fd);
    return !is_internal_fd(fd);
}

/* `message` is a copy of the call's header. */
static long transfer_message(struct call *call, enum direction direction,
                             const struct msghdr *message) {
    struct transfer transfer;
    transfer_begin(&transfer, call, direction, message->msg_iov, message->msg_iovlen);
    if (!is_socket_kind(transfer.kind) || (message->msg_name && (int)message->msg_namelen < 0))
        return call_kernel_on_files(call);
    transfer_set_attempt(&transfer, call->number, call->arg[1], call->arg[2] | MSG_DONTWAIT, 0, 0,
                         0);
    transfer.socket_flags = (int)call->arg[2];
    if (direction == READING) {
        transfer.whole = transfer_waits_for_all(&transfer);
        transfer.header = (struct msghdr *)call->arg[1];
        if (!call->done)
            call->self->io.control_capacity = message->msg_controllen;
    }
    return transfer_on_addressed_socket(call, &transfer, message->msg_name);
}

long sys_recvmsg(struct call *call) {
    struct msghdr message;
    if (!copy_in(&message, call->arg[1]))
        return call_kernel_on_files(call);
    long result = transfer_message(call, READING, &message);
    if (result >= 0 && message.msg_control)
        track_received_fds((struct msghdr *)call->arg[1]);
    return result;
}

long sys_sendmsg(struct call *call) {
    struct msghdr message;
    if (!copy_in(&message, call->arg[1]))
        return call_kernel_on_files(call);
    return visit_passed_descriptors(&message, track_sent_fd)
               ? transfer_message(call, WRITING, &message)
               : -EBADF;
}

/* False if the kernel returns at once. */
static bool begin_batch(struct transfer *transfer, struct call *call, enum direction direction,
                        unsigned message_count) {
    transfer_begin(transfer, call, direction, nullptr, message_count);
    transfer->socket_flags = (int)call->arg[3];
    transfer->counts_messages = true;
    transfer->whole = !(direction == READING && transfer->socket_flags & MSG_WAITFORONE);
    transfer_set_attempt(transfer, call->number, call->arg[1], message_count,
                         call->arg[3] | MSG_DONTWAIT, 0, 0);
    return is_socket_kind(transfer->kind) && message_count &&
           !(transfer->socket_flags & MSG_DONTWAIT);
}

/* A kick ends every message of such a batch early. It has consumed nothing, so it starts again. */
COLD static long peek_whole_batch(struct call *call, struct file_ref *socket) {
    void *messages = (void *)call->arg[1];
    size_t size = (unsigned)call->arg[2] * sizeof(struct mmsghdr);
    void *saved = thread_get_scratch(call->self, size);
    bool is_saved = saved && machine_copy(saved, messages, size);
    int offset = file_ref_get_option(socket, SO_PEEK_OFF);
    struct file_timer timer = file_timer_start(call, socket, READING);
    store_relaxed(&call->self->io.pin_reason, PIN_ARGUMENTS);
    long count = call_kernel_on_files(call);
    store_relaxed(&call->self->io.pin_reason, PIN_NONE);
    if (count <= 0 || !is_saved || !call_was_kicked(call) ||
        thread_has_signal_to_handle(call->self))
        return file_timer_stop(call, &timer, count);
    if (!is_restart(file_timer_stop(call, &timer, RESTART_IF_SA_RESTART)))
        return count;
    machine_copy(messages, saved, size);
    file_ref_attempt(socket, (long[7]){SYS_setsockopt, 0, SOL_SOCKET, SO_PEEK_OFF, (long)&offset,
                                       sizeof offset});
    return RESTART_IF_SA_RESTART;
}

static long receive_batch(struct call *call) {
    struct transfer transfer;
    if (!begin_batch(&transfer, call, READING, call->arg[2]))
        return call_kernel_on_files(call);
    if (transfer_waits_for_all(&transfer) && transfer.socket_flags & MSG_PEEK)
        return peek_whole_batch(call, transfer.file);
    /* The kernel checks this timeout only after each message. */
    return call->arg[4] ? transfer_in_kernel(call, &transfer, PIN_ARGUMENTS)
                        : transfer_on_socket(call, &transfer);
}

long sys_recvmmsg(struct call *call) {
    long first = call_get_next_message(call);
    long result = receive_batch(call);
    for (long i = first; i < MAX(result, call->done); i++)
        track_received_fds(&((struct mmsghdr *)call->arg[1] + i)->msg_hdr);
    return result;
}

long sys_sendmmsg(struct call *call) {
    const struct mmsghdr *messages = (struct mmsghdr *)call->arg[1];
    long count = MIN((unsigned)call->arg[2], UIO_MAXIOV);
    bool has_address = false;
    struct msghdr message;
    struct transfer transfer;
    for (long i = 0; i < count && copy_in(&message, &messages[i]); i++) {
        has_address |= message.msg_name != nullptr;
        if (visit_passed_descriptors(&message, track_sent_fd))
            continue;
        if (!i)
            return -EBADF;
        call->arg[2] = count = i; /* the kernel sends those before the first bad one */
    }
    if (!begin_batch(&transfer, call, WRITING, count))
        return call_kernel_on_files(call);
    /* A short count does not tell a full buffer from an ICMP error, which the call has consumed. */
    return transfer.kind == KIND_UDP ? transfer_in_kernel(call, &transfer, PIN_ARGUMENTS)
                                     : transfer_on_addressed_socket(call, &transfer, has_address);
}
