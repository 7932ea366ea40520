#include "runtime/io/transfer.h"

#include "runtime/io/file_timer.h"
#include "runtime/io/parking.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

/* How long a call may wait on the presumption that a shared file is blocking and has no timeout. */
constexpr nanos PRESUMPTION_DURATION = 4 * MILLISECOND;
/* A shutdown by another process ends a blocked send on a Unix socket, but raises no event. */
constexpr nanos UNIX_SEND_RETRY_INTERVAL = 200 * MILLISECOND;

struct io_callbacks io_callbacks;

static uint32_t get_events_for(enum direction direction) {
    return direction == READING ? EPOLLIN : EPOLLOUT;
}

long call_kernel_pinned(struct call *call, enum direction direction, enum pin_reason reason) {
    store_relaxed(&call->self->io.pin_reason, reason);
    struct file_timer timer = file_timer_start(call, file_ref_find(call->self, 0), direction);
    long result = file_timer_stop(call, &timer, call_kernel_on_files(call));
    store_relaxed(&call->self->io.pin_reason, PIN_NONE);
    return result;
}

long transfer_account(struct call *call, struct transfer *transfer, long result) {
    if (result <= 0)
        return is_restart(result) || !call->done ? result : call->done;
    transfer_add_progress(call, transfer, result);
    /* Dispatch continues the call, unless the kick was for a signal handler. */
    return call_was_kicked(call) && !transfer_is_complete(call, transfer) ? RESTART_IF_SA_RESTART
                                                                          : call->done;
}

/* The timeout starts anew with each message, and with each piece on a local socket. */
static inline bool restarts_timeout(const struct transfer *transfer) {
    return transfer->counts_messages ||
           (transfer->kind == KIND_UNIX_STREAM && transfer->direction == WRITING);
}

NOINLINE long transfer_in_kernel(struct call *call, struct transfer *transfer,
                                 enum pin_reason reason) {
    store_relaxed(&call->self->io.pin_reason, reason);
    long piece;
    long result;
    do {
        struct file_timer timer = file_timer_start(call, transfer->file, transfer->direction);
        piece = call->done || transfer->counts_messages
                    ? transfer_move_remainder(call, transfer, true)
                    : call_kernel_on_files(call);
        if (piece > 0 && restarts_timeout(transfer))
            file_timer_reset(call, &timer);
        result = file_timer_stop(call, &timer, transfer_account(call, transfer, piece));
    } while (piece > 0 && result > 0 && transfer_takes_single_messages(transfer) &&
             !transfer_is_complete(call, transfer));
    store_relaxed(&call->self->io.pin_reason, PIN_NONE);
    return result;
}

/* The state of a wait for one descriptor. */
struct readiness_wait {
    struct file_ref *file;
    enum direction direction;
    enum wait_end end;
    bool is_presumed; /* `timeout` has yet to be confirmed */
    bool has_parked;
    nanos timeout;    /* negative until it is known */
    nanos started_at; /* zero unless the file is shared */
};

enum step : uint8_t { STEP_RETRY, STEP_FAIL, STEP_BLOCK_IN_KERNEL };

/*
 * Another process can change the mode of a shared file, so it takes up to two system calls to know.
 * If the file's last wait was brief, they are put off. A call that returns data meanwhile is one
 * that started later.
 */
NOINLINE static nanos get_shared_timeout(struct readiness_wait *wait) {
    wait->started_at = clock_now();
    wait->is_presumed =
        descriptor_waits_briefly(file_ref_peek_descriptor(wait->file), wait->direction);
    return wait->is_presumed ? NEVER : file_ref_get_timeout(wait->file, wait->direction);
}

static inline nanos get_timeout(struct readiness_wait *wait) {
    if (wait->timeout < 0)
        wait->timeout = likely(descriptor_is_private(file_ref_peek_descriptor(wait->file)))
                            ? file_ref_get_timeout(wait->file, wait->direction)
                            : get_shared_timeout(wait);
    return wait->timeout;
}

COLD static void confirm_timeout(struct call *call, struct readiness_wait *wait) {
    descriptor_set_waits_briefly(file_ref_peek_descriptor(wait->file), wait->direction, false);
    wait->is_presumed = false;
    wait->timeout = file_ref_get_timeout(wait->file, wait->direction);
    if (wait->timeout != NEVER)
        call->deadline = call->deadline ?: nanos_add(wait->started_at, wait->timeout);
}

/* After an attempt that would have blocked. One last attempt follows the end of a wait. */
static inline enum step wait_for_readiness(struct call *call, struct readiness_wait *wait) {
    if (wait->end != WAIT_AGAIN || !wait->timeout)
        return STEP_FAIL;
    enum arm_result outcome = file_ref_arm(wait->file);
    if (unlikely(outcome != ARM_DONE))
        return outcome == ARM_RETRY ? STEP_RETRY : STEP_BLOCK_IN_KERNEL;
    struct deadline deadline = call_get_deadline(call, wait->timeout);
    nanos final_time = deadline.time;
    if (unlikely(wait->is_presumed))
        deadline.time = wait->started_at + PRESUMPTION_DURATION;
    else if (unlikely(wait->direction == WRITING) && is_unix_kind(wait->file->kind))
        deadline.time = MIN(final_time, deadline_after(UNIX_SEND_RETRY_INTERVAL));
    wait->end = thread_wait(call->self, deadline,
                            wait->direction == READING ? PARK_READ : PARK_WRITE, call->arg[0]);
    wait->has_parked = true;
    if (unlikely(wait->end != WAIT_AGAIN) && wait->is_presumed)
        confirm_timeout(call, wait);
    if (unlikely(wait->end == WAIT_TIMED_OUT) && deadline.time != final_time)
        wait->end = WAIT_AGAIN;
    return STEP_RETRY;
}

static long get_abandoned_wait_result(const struct readiness_wait *wait) {
    if (wait->end != WAIT_INTERRUPTED || !wait->timeout)
        return -EAGAIN;
    return wait->timeout == NEVER ? RESTART_IF_SA_RESTART : RESTART_UNLESS_HANDLED;
}

/* A blocked send on a Unix socket raises no SIGPIPE, and reports the socket's pending error. */
COLD static long retry_unix_send(struct transfer *transfer) {
    long *words = transfer->attempt;
    words[words[0] == SYS_sendmsg ? 3 : 4] |= MSG_NOSIGNAL;
    words[1] = file_ref_begin_attempt(transfer->file);
    long result = kernel_call_words(words);
    int error = result == -EPIPE ? socket_get_option((int)words[1], SO_ERROR) : 0;
    file_ref_end_attempt(transfer->file);
    return error > 0 ? -error : result;
}

static inline long attempt_transfer(struct call *call, struct transfer *transfer, bool has_parked) {
    if (unlikely(call->done))
        return transfer_move_remainder(call, transfer, false);
    if (unlikely(transfer->direction == WRITING && has_parked) && is_unix_kind(transfer->kind))
        return retry_unix_send(transfer);
    int fd = file_ref_begin_attempt(transfer->file);
    struct descriptor *descriptor = descriptor_get_referenced(fd);
    uint32_t edges = load_acquire(&descriptor->edges);
    transfer->attempt[1] = fd;
    long result = kernel_call_words(transfer->attempt);
    bool consumes = transfer->direction == READING && !(transfer->socket_flags & MSG_PEEK);
    if (consumes && (result == -EAGAIN || (result > 0 && (size_t)result < transfer->drains_below)))
        descriptor_mark_drained(descriptor, edges);
    file_ref_end_attempt(transfer->file);
    if (descriptor->peer && result > 0) {
        if (transfer->direction == WRITING)
            file_refs_wake_peer(descriptor, result);
        else if (consumes)
            descriptor_count_unread(descriptor, -result);
    }
    return result;
}

bool transfer_has_valid_buffers(const struct transfer *transfer) {
    enum descriptor_kind kind = transfer->kind;
    size_t minimum = kind == KIND_SIGNALFD ? sizeof(struct signalfd_siginfo)
                     : kind == KIND_EVENTFD || kind == KIND_TIMERFD ? sizeof(uint64_t)
                                                                    : 1;
    return !transfer->counts_messages &&
           vector_get_length(transfer->vector, transfer->vector_length) >= (long)minimum;
}

/* After shutdown a datagram socket returns zero to a blocking receive, but EAGAIN to an attempt. */
static inline bool is_shut_down(const struct transfer *transfer) {
    return unlikely(
               load_relaxed(&file_ref_peek_descriptor(transfer->file)->has_exceptional_event)) &&
           transfer->direction == READING && is_message_kind(transfer->kind) &&
           file_ref_poll(transfer->file, POLLRDHUP) & POLLRDHUP;
}

/* TCP accepts data long before it wakes a writer. So a timeout or signal must not lead to an
 * attempt. */
static inline bool lacks_room_to_wake(const struct readiness_wait *wait) {
    return unlikely(wait->direction == WRITING) && wait->file->kind == KIND_TCP &&
           wait->has_parked && !exchange(&wait->file->has_event, false) &&
           !file_ref_poll(wait->file, POLLOUT);
}

/* Returns whether the transfer is complete. */
static inline bool add_piece(struct call *call, struct transfer *transfer, long result) {
    if (!transfer->whole)
        return true;
    transfer_add_progress(call, transfer, result);
    if (likely(transfer_is_complete(call, transfer)))
        return true;
    if (restarts_timeout(transfer))
        call->deadline = 0;
    file_ref_requeue(transfer->file);
    return false;
}

NOINLINE HOT long transfer_run(struct call *call, struct transfer *transfer) {
    struct file_ref *file = transfer->file;
    enum direction direction = transfer->direction;
    struct readiness_wait wait = {.file = file,
                                  .direction = direction,
                                  .timeout = transfer->socket_flags & MSG_DONTWAIT ? 0 : -1};
    file_ref_set_events(file, get_events_for(direction), true);

    bool skips_attempt = direction == READING && wait.timeout && !file->armed &&
                         descriptor_is_drained(file_ref_peek_descriptor(file), file->edges) &&
                         transfer_has_valid_buffers(transfer) && get_timeout(&wait);
    long result;
    enum step step = STEP_RETRY;
    for (; step == STEP_RETRY; skips_attempt = result < 0 && lacks_room_to_wake(&wait)) {
        result = skips_attempt ? -EAGAIN : attempt_transfer(call, transfer, wait.has_parked);
        if (likely(result > 0 ? add_piece(call, transfer, result) : result != -EAGAIN))
            break;
        if (!get_timeout(&wait))
            step = STEP_FAIL;
        else if (result < 0)
            step = is_shut_down(transfer) ? STEP_BLOCK_IN_KERNEL : wait_for_readiness(call, &wait);
    }
    if (step == STEP_BLOCK_IN_KERNEL)
        return transfer_in_kernel(call, transfer, PIN_NONE);
    if (step == STEP_FAIL)
        result = get_abandoned_wait_result(&wait);
    else if (unlikely(wait.started_at) && !wait.is_presumed && wait.timeout == NEVER &&
             clock_now() - wait.started_at < PRESUMPTION_DURATION)
        descriptor_set_waits_briefly(file_ref_peek_descriptor(file), direction, true);
    return is_restart(result) || !call->done ? result : call->done;
}

/*
 * For a receive whose minimum length an attempt would ignore. A blocked call consumes nothing from
 * an empty stream until poll reports it readable, or a signal arrives, so that part may park.
 */
static long receive_when_readable(struct call *call, struct transfer *transfer,
                                  enum pin_reason reason) {
    struct file_ref *file = transfer->file;
    struct readiness_wait wait = {.file = file, .direction = READING, .timeout = NEVER};
    file_ref_set_events(file, EPOLLIN, false);
    int queued = 0;
    bool may_park = !call->done && !(transfer->socket_flags & MSG_DONTWAIT) &&
                    transfer_has_valid_buffers(transfer) &&
                    !file_ref_attempt(file, (long[7]){SYS_ioctl, 0, FIONREAD, (long)&queued}) &&
                    (file->armed || (!queued && file_ref_get_timeout(file, READING) == NEVER));
    enum step step = may_park ? STEP_RETRY : STEP_BLOCK_IN_KERNEL;
    while (step == STEP_RETRY && !file_ref_poll(file, POLLIN))
        step = wait_for_readiness(call, &wait);
    if (step != STEP_FAIL)
        return transfer_in_kernel(call, transfer, reason);
    long result = thread_has_signal_to_handle(call->self)
                      ? file_ref_attempt(file, transfer->attempt)
                      : -EAGAIN;
    return result == -EAGAIN ? RESTART_IF_SA_RESTART : result;
}

NOINLINE static long transfer_by_allow_list(struct call *call, struct transfer *transfer) {
    int flags = transfer->socket_flags;
    enum pin_reason reason = transfer->file->pin_reason;
    /* Reads stop at the urgent mark, and the poller may never get to report it now. */
    if (flags & MSG_OOB)
        store_relaxed(&file_ref_peek_descriptor(transfer->file)->has_exceptional_event, true);
    if (!parking_allows_flags(transfer->direction, flags))
        reason = MAX(reason, PIN_ARGUMENTS);
    if (is_pinning(reason) || call_blocks_in_kernel(call))
        return transfer_in_kernel(call, transfer, reason);
    bool has_minimum = transfer_waits_for_all(transfer)
                           ? reason || flags & MSG_PEEK || transfer->counts_messages
                           : reason == PIN_MINIMUM && transfer->direction == READING &&
                                 is_stream_kind(transfer->kind);
    return has_minimum ? receive_when_readable(call, transfer, reason ?: PIN_MINIMUM)
                       : transfer_run(call, transfer);
}

long transfer_on_socket(struct call *call, struct transfer *transfer) {
    bool is_usual = !transfer->file->pin_reason && !call_blocks_in_kernel(call) &&
                    !(transfer->socket_flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL));
    return likely(is_usual) ? transfer_run(call, transfer) : transfer_by_allow_list(call, transfer);
}

bool fd_is_open_for(int fd, enum direction direction) {
    long flags = kernel(fcntl, fd, F_GETFL);
    long mode = flags & (O_ACCMODE | O_PATH);
    return mode == O_RDWR || mode == (direction == READING ? O_RDONLY : O_WRONLY);
}

NOINLINE long call_when_ready(struct call *call, struct ready_call plan) {
    enum direction direction = plan.direction;
    struct file_ref *file = call_acquire_file(call, 0);
    if (file && is_pinning(file->pin_reason))
        return call_kernel_pinned(call, direction, file->pin_reason);
    if (!file || (descriptor_is_private(file_ref_peek_descriptor(file)) &&
                  !file_ref_get_timeout(file, direction)))
        return call_kernel_on_files(call);
    struct readiness_wait wait = {.file = file, .direction = direction, .timeout = -1};
    file_ref_set_events(file, get_events_for(direction), true);

    enum step step = call_blocks_in_kernel(call) ? STEP_BLOCK_IN_KERNEL : STEP_RETRY;
    while (step == STEP_RETRY && !file_ref_poll(file, file->events)) {
        if (wait.timeout < 0) {
            bool may_park =
                !plan.may_park || plan.may_park(call, file_ref_begin_attempt(file), direction);
            file_ref_end_attempt(file);
            if (!may_park)
                return call_kernel_pinned(call, direction, PIN_ARGUMENTS);
            wait.timeout = file_ref_get_timeout(file, direction);
        }
        step = wait.timeout ? wait_for_readiness(call, &wait) : STEP_BLOCK_IN_KERNEL;
    }
    /* The next waiter is woken only at the release, or both would consume the same event. */
    if (step == STEP_FAIL)
        return get_abandoned_wait_result(&wait);
    return plan.make ? plan.make(call, file) : call_kernel_pinned(call, direction, PIN_NONE);
}
