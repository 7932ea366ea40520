/*
 * transfer.h: the three ways to wait for one descriptor.
 *
 * Where a call has a form that cannot block: attempt it, park on EAGAIN, and attempt it again.
 * Where it has none: park until the descriptor is ready, and then make the call, which may yet
 * block. Where parking.def does not allow either: make the call, pinned.
 * Each way the call holds a reference to its file, and every system call goes through that.
 */
#pragma once

#include "runtime/io/progress.h"
#include "runtime/signal/action.h"
#include "runtime/signal/routing.h"

extern struct io_callbacks {
    /* For a thread's file in /proc. A negative offset stands for the descriptor's. */
    long (*transfer_proc_file)(const struct transfer *transfer, long offset);
} io_callbacks;

/* Tells an interruption that Linux would have made too from one that only restarts the call. */
static inline bool thread_has_signal_to_handle(const struct thread *self) {
    return signals_get_pending_for(self) & ~self->signal.blocked & signals_get_handled();
}

/* call_kernel, for a call that may hold references. */
static inline long call_kernel_on_files(struct call *call) {
    return call->self->io.file_count ? file_refs_call_kernel(call->self, call->words)
                                     : call_kernel(call);
}

/* The same for one that may wait for its first argument. Reports show `reason` meanwhile. */
long call_kernel_pinned(struct call *call, enum direction direction, enum pin_reason reason);

/* file_ref_acquire, with the file's kind and pin reason. */
static inline struct file_ref *call_acquire_file(struct call *call, int argument_index) {
    struct file_ref *file =
        file_ref_acquire(call->self, argument_index, (int)call->arg[argument_index]);
    if (file && unlikely(!file->classified))
        file_ref_classify(file);
    return file;
}

static inline void transfer_begin(struct transfer *transfer, struct call *call,
                                  enum direction direction, const struct iovec *vector,
                                  size_t vector_length) {
    struct descriptor *descriptor = descriptor_peek(call->arg[0]);
    bool is_plain =
        descriptor && !call->self->io.file_count && descriptor_is_plain_file(descriptor);
    transfer->file = is_plain ? nullptr : call_acquire_file(call, 0);
    transfer->generation = is_plain ? load_relaxed(&descriptor->generation) : -1;
    transfer->kind = transfer->file ? transfer->file->kind : KIND_FILE;
    transfer->direction = direction;
    transfer->vector = vector;
    transfer->vector_length = vector_length;
    transfer->header = nullptr;
    transfer->socket_flags = 0;
    transfer->counts_messages = transfer->has_ended = false;
    transfer->whole = direction == WRITING && !is_message_kind(transfer->kind);
    transfer->drains_below = 0;
}

static inline void transfer_set_attempt(struct transfer *transfer, long number, long a, long b,
                                        long c, long d, long e) {
    long *words = transfer->attempt;
    words[0] = number, words[2] = a, words[3] = b, words[4] = c, words[5] = d, words[6] = e;
}

/* Whether the kernel would wait with these buffers, and neither fail nor return at once. */
bool transfer_has_valid_buffers(const struct transfer *transfer);

/* The first way. */
long transfer_run(struct call *call, struct transfer *transfer);
/* The third, also for a bound thread. A call that a kick cuts short continues. */
long transfer_in_kernel(struct call *call, struct transfer *transfer, enum pin_reason reason);
/* One of those two, by the socket's options and the call's flags. */
long transfer_on_socket(struct call *call, struct transfer *transfer);

/* The same. A sender cannot poll for room at a Unix socket that it names in the call. */
static inline long transfer_on_addressed_socket(struct call *call, struct transfer *transfer,
                                                bool has_address) {
    return unlikely(has_address && transfer->direction == WRITING &&
                    transfer->kind == KIND_UNIX_MESSAGES)
               ? transfer_in_kernel(call, transfer, PIN_ARGUMENTS)
               : transfer_on_socket(call, transfer);
}

/* For the result of a call that the kernel has made, which a kick may have cut short. */
long transfer_account(struct call *call, struct transfer *transfer, long result);

struct ready_call {
    enum direction direction;
    /* Whether poll tells when the call would return. If not, it runs pinned. May be nullptr. */
    bool (*may_park)(const struct call *call, int fd, enum direction direction);
    /* nullptr for the call as it is. */
    long (*make)(struct call *call, struct file_ref *file);
};

/* The second way, for the descriptor in argument 0. */
long call_when_ready(struct call *call, struct ready_call plan);

/* Whether the access mode of `fd` permits a transfer. */
bool fd_is_open_for(int fd, enum direction direction);
