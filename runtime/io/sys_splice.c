/* sys_splice.c: calls that move bytes from one descriptor to another. */
#include "runtime/io/file_timer.h"
#include "runtime/io/syscalls.h"
#include "runtime/io/transfer.h"

#include <fcntl.h>
#include <poll.h>

/* A pipe is filled by one read of the input, which a signal cuts short only for a device. */
COLD static bool stops_at_signal(struct file_ref *input, struct file_ref *output) {
    return output->kind != KIND_PIPE ||
           (file_is_interruptible_device(input) && file_ref_poll(output, POLLOUT) == POLLOUT);
}

static long get_count(const struct call *call) {
    size_t count = call->arg[call->number == SYS_sendfile ? 3 : 4];
    return (long)MIN(count, (size_t)MAX_BYTES_PER_CALL);
}

/* The kernel advances the offsets, so a call that a kick has cut short needs only a smaller count.
 */
static long copy_remainder(struct call *call, long count, long added_flags) {
    long words[7];
    for (int i = 0; i < 7; i++)
        words[i] = call->words[i];
    if (call->done) {
        words[call->number == SYS_sendfile ? 4 : 5] = count - call->done;
        words[6] |= added_flags;
    }
    return file_refs_call_kernel(call->self, words);
}

static long copy_between_files(struct call *call, struct file_ref *input, struct file_ref *output,
                               long added_flags) {
    bool reads_socket = input && is_socket_kind(input->kind);
    struct file_timer timer = reads_socket ? file_timer_start(call, input, READING)
                                           : file_timer_start(call, output, WRITING);
    long result = copy_remainder(call, get_count(call), added_flags);
    if (result > 0)
        file_timer_reset(call, &timer);
    bool may_continue = call_was_kicked(call) && input && output && stops_at_signal(input, output);
    return file_timer_stop(call, &timer,
                           call_add_count(call, result, may_continue ? get_count(call) : 0));
}

long sys_sendfile(struct call *call) {
    struct file_ref *output = call_acquire_file(call, 0);
    /* Only a pipe can be filled from a socket, so the usual input is spared the query of its kind.
     */
    struct file_ref *input = output && output->kind == KIND_PIPE
                                 ? call_acquire_file(call, 1)
                                 : file_ref_acquire(call->self, 1, (int)call->arg[1]);
    return copy_between_files(call, input, output, 0);
}

long sys_copy_file_range(struct call *call) {
    struct file_ref *input = call_acquire_file(call, 0);
    return copy_between_files(call, input, call_acquire_file(call, 2), 0);
}

/* From a Unix socket, a splice moves bytes until it has `minimum`, and then what came with them. */
static long splice_unix_minimum(struct call *call, struct file_ref *output, long minimum) {
    bool is_continued = call->done;
    long piece = copy_remainder(call, minimum, 0);
    bool has_room = call_was_kicked(call) && file_ref_poll(output, POLLOUT) == POLLOUT;
    long result = call_add_count(call, piece, has_room ? minimum : 0);
    if (!is_continued || result != minimum || runtime_mode != MODE_ACTIVE)
        return result;
    return call_add_count(call, MAX(copy_remainder(call, get_count(call), SPLICE_F_NONBLOCK), 0),
                          0);
}

/* From TCP it takes any bytes that are queued on entry, but `minimum` is needed to wake it. */
static long splice_tcp_minimum(struct call *call, long minimum) {
    if (call->partial) { /* it has been interrupted while it waited */
        long queued = file_refs_call_kernel(
            call->self, (long[7]){SYS_recvfrom, 0, 0, minimum, MSG_PEEK | MSG_TRUNC});
        if (queued < 0 || (queued < minimum && call_was_kicked(call)))
            return queued < 0 ? queued : RESTART_IF_SA_RESTART;
    }
    long result = call_kernel_on_files(call);
    call->partial |= is_restart(result) && result != RESTART_ALWAYS;
    return result;
}

COLD static long splice_minimum(struct call *call, struct file_ref *input,
                                struct file_ref *output) {
    long minimum = file_ref_get_option(input, SO_RCVLOWAT);
    store_relaxed(&call->self->io.pin_reason, PIN_MINIMUM);
    struct file_timer timer = file_timer_start(call, input, READING);
    long result = input->kind == KIND_TCP
                      ? splice_tcp_minimum(call, minimum)
                      : splice_unix_minimum(call, output, MIN(minimum, get_count(call)));
    store_relaxed(&call->self->io.pin_reason, PIN_NONE);
    return file_timer_stop(call, &timer, result);
}

/* A splice reports what is wrong with its pipe, and waits for room there, before it reads. */
static bool splice_waits_for_input(const struct call *call, int fd,
                                   [[maybe_unused]] enum direction direction) {
    struct file_ref *output = file_ref_find(call->self, 2);
    int output_fd = file_ref_begin_attempt(output);
    bool is_ready = fd_poll_events(output_fd, POLLOUT) == POLLOUT &&
                    fd_query_timeout(output_fd, KIND_PIPE, WRITING);
    file_ref_end_attempt(output);
    return is_ready && socket_get_option(fd, SO_ACCEPTCONN) == 0;
}

long sys_splice(struct call *call) {
    struct file_ref *input = call_acquire_file(call, 0);
    struct file_ref *output = call_acquire_file(call, 2);
    bool has_offset = call->arg[1] || call->arg[3];
    bool waits_for_stream = input && output && is_stream_kind(input->kind) &&
                            output->kind == KIND_PIPE && !has_offset && call->arg[4] > 0 &&
                            !(call->arg[5] & ~(SPLICE_F_MOVE | SPLICE_F_MORE));
    if (!waits_for_stream) /* once it has moved something, it does not wait for a pipe */
        return copy_between_files(call, input, output, SPLICE_F_NONBLOCK);
    if (input->pin_reason == PIN_MINIMUM)
        return splice_minimum(call, input, output);
    return call_when_ready(
        call, (struct ready_call){.direction = READING, .may_park = splice_waits_for_input});
}
