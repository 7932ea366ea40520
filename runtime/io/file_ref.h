/*
 * file_ref.h: a call's reference to an open file, and its wait for that file's readiness.
 *
 * Linux resolves a descriptor once for each call. An emulated call is several system calls, its
 * *attempts*, so it holds a reference from entry to return. Before a number is closed, its
 * references move to a hidden duplicate (fd_lifetime.h), where later attempts go.
 *
 *     acquire;  attempt;  arm, park, attempt;  arm, park, attempt ...;  release
 *
 * Invariants
 *   No attempt uses a number after its close has reached the kernel.
 *   No edge is lost: file_ref_set_events notes the edge count before the first attempt, and
 *   file_ref_arm compares it under the lock. From then on every edge gives a permit.
 *   An edge wakes only the first exclusive waiter, which wakes the next when it is released.
 *
 * Ordering
 *   An attempt writes `attempt_fd` and then reads `fd` again. A move writes `fd` and then waits
 *   while `attempt_fd` has the old number. All four are sequentially consistent. The mover holds
 *   the descriptor's lock, so an attempt must not take it.
 */
#pragma once

#include "runtime/base/kernel.h"
#include "runtime/io/descriptor.h"
#include "runtime/io/internal_fd.h"

constexpr int NO_ATTEMPT = -1;
constexpr int REVOKED_FD = INT32_MAX; /* past the largest limit, so never open */

/* Holds the references that have moved to REVOKED_FD. */
extern struct descriptor revoked_descriptor;

static inline struct descriptor *descriptor_get_referenced(int fd) {
    return descriptor_peek(fd) ?: &revoked_descriptor;
}

/* Returns the number of a hidden duplicate that has a descriptor, or -errno. */
long fd_open_duplicate(int source_fd, enum placement placement);

/* The reference that the thread's call holds for the argument with this index, or nullptr. */
static inline struct file_ref *file_ref_find(struct thread *self, int argument_index) {
    for (unsigned i = 0; i < self->io.file_count; i++)
        if (self->io.files[i].argument_index == argument_index)
            return &self->io.files[i];
    return nullptr;
}

/*
 * Finds that reference, or acquires it until file_refs_release. nullptr if `fd` cannot be tracked
 * or linked: the call must then be a single system call.
 */
struct file_ref *file_ref_acquire(struct thread *self, int argument_index, int fd);
/* Releases the waiters of a poll or select too. */
void file_refs_release(struct thread *self);
/* Whether the thread's call holds a file whose number has been closed. */
bool file_refs_hold_closed_file(const struct thread *self);
/* Sets `kind` and `pin_reason` by a query, unless `classified` is set already. */
void file_ref_classify(struct file_ref *ref);

/* For poll and select, which hold their files only while they wait. */
static inline void file_ref_init(struct file_ref *ref, struct thread *self, int fd) {
    *ref = (struct file_ref){
        .thread = self, .fd = fd, .original_fd = fd, .attempt_fd = NO_ATTEMPT, .sees_from = NEVER};
}
/* False if the number is being closed. */
[[nodiscard]] bool file_ref_link(struct file_ref *ref);
/* After partial progress: gives the next edge to another exclusive waiter, if there is one. */
void file_ref_requeue(struct file_ref *ref);

/* Unless the caller is in an attempt, this may come to describe another file. */
static inline struct descriptor *file_ref_peek_descriptor(const struct file_ref *ref) {
    return descriptor_get_referenced(load_acquire(&ref->fd));
}
/* If not, what was read from the descriptor before this call describes the reference's file. */
static inline bool file_ref_has_moved(const struct file_ref *ref) {
    return load_seq_cst(&ref->moved);
}
/* The reference cannot move until the caller releases the descriptor's lock. */
struct descriptor *file_ref_lock_descriptor(const struct file_ref *ref);

/* Around system calls that cannot block. Returns the number to use. */
static inline int file_ref_begin_attempt(struct file_ref *ref) {
    int fd;
    do {
        fd = load_relaxed(&ref->fd);
        store_seq_cst(&ref->attempt_fd, fd);
    } while (unlikely(fd != load_seq_cst(&ref->fd)));
    return fd;
}
static inline void file_ref_end_attempt(struct file_ref *ref) {
    store_release(&ref->attempt_fd, NO_ATTEMPT);
}

/* Makes one such call, with the reference's number as its first argument. */
static inline long file_ref_attempt(struct file_ref *ref, long words[7]) {
    words[1] = file_ref_begin_attempt(ref);
    long result = kernel_call_words(words);
    file_ref_end_attempt(ref);
    return result;
}

/* What poll reports now. */
static inline int file_ref_poll(struct file_ref *ref, uint32_t events) {
    int found = fd_poll_events(file_ref_begin_attempt(ref), events);
    file_ref_end_attempt(ref);
    return found;
}

/* An int at SOL_SOCKET, or -1. */
static inline int file_ref_get_option(struct file_ref *ref, int name) {
    int value = socket_get_option(file_ref_begin_attempt(ref), name);
    file_ref_end_attempt(ref);
    return value;
}

/* kernel_call, with each of the thread's references in place of its argument in `words`. */
long file_refs_call_kernel(struct thread *self, const long words[7]);

/* How long a call may wait: 0 if the file is non-blocking, NEVER if it has no timeout. */
nanos file_ref_get_timeout(struct file_ref *ref, enum direction direction);

/* Before the first attempt of a call that may wait. */
static inline void file_ref_set_events(struct file_ref *ref, uint32_t events, bool exclusive) {
    store_relaxed(&ref->events, events);
    store_relaxed(&ref->exclusive, exclusive);
    ref->edges = load_acquire(&file_ref_peek_descriptor(ref)->edges);
}

enum arm_result : uint8_t { ARM_DONE, ARM_RETRY, ARM_REFUSED /* the file cannot be polled */ };
[[nodiscard]] enum arm_result file_ref_arm(struct file_ref *ref);

/* The poller's callbacks. */
void file_refs_prefetch(int fd, int depth);
void file_refs_wake(int fd, uint32_t generation, uint32_t events, struct batch *woken);

/* After a write to a pipe or pair made here: wakes its reader without waiting for the poller. */
void file_refs_wake_peer(const struct descriptor *written, long byte_count);

/* Makes them attempt their calls again. `descriptor` may be nullptr. */
void file_refs_wake_writers(struct descriptor *descriptor);

/* Takes the descriptor out of the poller permanently. False if it was not registered. */
bool descriptor_leave_poller(int fd);

/* The caller of these holds the descriptor's lock. A woken thread arms its reference again. */
[[nodiscard]] bool descriptor_register(struct descriptor *descriptor, int fd, uint32_t events);
void descriptor_unregister(struct descriptor *descriptor, int fd);
void descriptor_wake_all(struct descriptor *descriptor, struct batch *woken);
