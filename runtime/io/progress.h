/*
 * progress.h: how far a transfer has come, and the system call that moves what is left.
 *
 * A transfer is in several pieces if it parks in between, or if a kick cuts a pinned call short.
 */
#pragma once

#include "runtime/io/file_ref.h"
#include "runtime/sched/call.h"

#include <sys/socket.h>
#include <sys/uio.h>

constexpr long MAX_BYTES_PER_CALL = 0x7ffff000; /* the kernel's MAX_RW_COUNT */

struct transfer {
    struct file_ref *file; /* nullptr only for KIND_FILE */
    enum descriptor_kind kind;
    enum direction direction;
    bool counts_messages; /* and not bytes */
    bool whole;           /* a blocking call would move all of it */
    bool has_ended;       /* the last piece ends the call, whatever its length */
    int socket_flags;
    int generation;             /* of a plain file's number, or else -1 */
    long attempt[7];            /* the form that cannot block, with the descriptor first */
    const struct iovec *vector; /* the buffers, for continuing after a partial transfer */
    size_t vector_length;       /* or the number of messages */
    struct msghdr *header;      /* gets a receive's flags and control length; may be nullptr */
    size_t drains_below;        /* a result under this proves that nothing more is there */
};

/* The total length of the buffers, or -1 if the kernel would reject them before it waits. */
long vector_get_length(const struct iovec *vector, size_t count);

/*
 * Whether it is a device that moves every byte unless a signal is pending, and ignores the offset.
 * A regular file stops only for a fatal signal, and another device may have message boundaries.
 */
bool file_is_interruptible_device(struct file_ref *file);

/* What a read that is not `whole` waits for. */
struct read_minimum {
    long byte_count;
    int gap_milliseconds; /* a terminal's limit on the time between two bytes; zero for none */
};

/* VMIN and VTIME, or zeroes where they do not apply. */
struct read_minimum terminal_query_minimum(struct file_ref *file);

/* Whether it is a receive on a stream that waits until each buffer or message is full. */
static inline bool transfer_waits_for_all(const struct transfer *transfer) {
    return transfer->direction == READING && is_stream_kind(transfer->kind) &&
           (transfer->socket_flags & (MSG_WAITALL | MSG_OOB | MSG_ERRQUEUE)) == MSG_WAITALL;
}

/*
 * A kick would end one message of such a batch early and let the next continue. So each system call
 * takes one, until a fallback has put an end to kicks.
 */
static inline bool transfer_takes_single_messages(const struct transfer *transfer) {
    return transfer->counts_messages && transfer_waits_for_all(transfer) &&
           runtime_mode == MODE_ACTIVE;
}

/* The RWF_ flags of a preadv2 or pwritev2. */
static inline int call_get_file_flags(const struct call *call) {
    return call->number == SYS_preadv2 || call->number == SYS_pwritev2 ? (int)call->arg[5] : 0;
}

/* The index of the first message of a batch that is not complete. */
static inline long call_get_next_message(const struct call *call) {
    return call->done - (call->partial > 0);
}

/* Records the positive result of an attempt in call->done and call->partial. */
void transfer_add_progress(struct call *call, struct transfer *transfer, long result);
/* Whether a blocking call would return now. Only if transfer->whole, or after a kick. */
bool transfer_is_complete(const struct call *call, const struct transfer *transfer);

/* It waits in one system call, since after a fallback the number may be closed before a second. */
long transfer_move_remainder(struct call *call, struct transfer *transfer, bool may_block);

/*
 * For a thread that is blocked in that call, after a fallback. With SA_RESTART the kernel would
 * make it again, on a number that may name another file by then. This invalidates a length that the
 * kernel has already read, so that a restart fails and the program gets its partial count.
 */
static inline void transfer_forbid_restart(const struct thread *thread) {
    size_t *length = load_acquire(&thread->io.remainder_length);
    if (length)
        store_relaxed(length, SIZE_MAX);
}

/*
 * Before the fallback. sendfile and splice have no length in memory, so they write to a hidden
 * duplicate, which the fallback closes at its end. That needs a free number, so no other call does.
 */
void transfer_prepare_to_forbid_restart(const struct call *call);

/* Whether the call that the kernel has just ended was interrupted by a kick. */
static inline bool call_was_kicked(const struct call *call) {
    return call->self->sched.carrier->sched.kicked;
}

/* Adds `result` to call->done. Returns a RESTART code if a kick has left it below `length`. */
static inline long call_add_count(struct call *call, long result, long length) {
    if (result <= 0)
        return is_restart(result) || !call->done ? result : call->done;
    call->done += result;
    return call_was_kicked(call) && call->done < length ? RESTART_IF_SA_RESTART : call->done;
}
