#include "runtime/io/fd_lifetime.h"

#include "runtime/io/internal_fd.h"
#include "runtime/io/parking.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/sched/registry.h"
#include "runtime/sched/scheduler.h"

#include <linux/io_uring.h>

/* The caller holds both locks. A blocked attempt is interrupted, and goes on with the new number.
 */
static void move_reference(struct file_ref *ref, struct descriptor *source, int new_fd) {
    int old_fd = ref->fd;
    list_remove(&source->references, &ref->link);
    list_append(&descriptor_get_referenced(new_fd)->references, &ref->link);
    store_seq_cst(&ref->moved, true);
    store_seq_cst(&ref->fd, new_fd);
    if (load_seq_cst(&ref->attempt_fd) == old_fd && load_seq_cst(&ref->blocking))
        thread_interrupt(ref->thread, WORK_SIGNAL);
    for (unsigned rounds = 0; load_seq_cst(&ref->attempt_fd) == old_fd;)
        spin_once(&rounds);
}

/* Locks the descriptor of `target_fd`, which is a duplicate of `source` or REVOKED_FD. */
static struct descriptor *lock_duplicate(const struct descriptor *source, int target_fd) {
    struct descriptor *target = descriptor_get_referenced(target_fd);
    lock_acquire(&target->lock);
    descriptor_reset(target);
    target->kind = source->kind;
    target->pin_reason = source->pin_reason;
    target->lacks_nowait = source->lacks_nowait;
    target->has_exceptional_event = source->has_exceptional_event;
    target->thread_id = is_thread_file_kind(source->kind) ? source->thread_id : 0;
    return target;
}

/* The caller holds the lock of `source`. */
static void move_references(struct descriptor *source, int source_fd, int target_fd,
                            struct batch *woken) {
    uint32_t registered = source->registered;
    descriptor_unregister(source, source_fd);
    struct descriptor *target = lock_duplicate(source, target_fd);
    list_for_each(struct file_ref, ref, &source->references)
        move_reference(ref, source, target_fd);
    /* The waiters stay parked: a poll that checked again would find its number closed. */
    if (!descriptor_register(target, target_fd, registered))
        descriptor_wake_all(target, woken);
    lock_release(&target->lock);
}

COLD static bool move_to_duplicate(struct descriptor *source, int source_fd,
                                   enum placement placement, struct batch *woken) {
    long fd = fd_open_duplicate(source_fd, placement);
    if (fd == -EBADF) /* the references are of calls that will fail with that */
        return true;
    if (fd < 0)
        return false;

    move_references(source, source_fd, (int)fd, woken);
    return true;
}

COLD void file_ref_move_to_duplicate(struct file_ref *ref) {
    struct descriptor *source = file_ref_lock_descriptor(ref);
    long fd = ref->moved ? -1 : fd_open_duplicate(ref->fd, PLACE_ANYWHERE);
    if (fd >= 0) {
        struct descriptor *target = lock_duplicate(source, (int)fd);
        move_reference(ref, source, (int)fd);
        lock_release(&target->lock);
    }
    lock_release(&source->lock);
}

COLD static bool relocate_duplicate(int fd, enum placement placement) {
    struct descriptor *descriptor = descriptor_peek(fd);
    if (!descriptor)
        return true;
    struct batch woken = {};
    lock_acquire(&descriptor->lock);
    bool is_duplicate = is_internal_fd(fd) && descriptor->references.first;
    bool vacated = !is_duplicate || move_to_duplicate(descriptor, fd, placement, &woken);
    if (is_duplicate && vacated) {
        descriptor_reset(descriptor);
        internal_fd_close(fd);
    }
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
    return vacated;
}

bool fd_vacate_duplicate(int fd) { return relocate_duplicate(fd, PLACE_ANYWHERE); }

static void keep_numbers_clear(unsigned reached) {
    internal_fds_keep_clear_of(reached);
    if (likely(!internal_fds_have_duplicates()))
        return;
    unsigned end = reached + INTERNAL_FD_MARGIN;
    for (unsigned fd = reached; (fd = internal_fd_find(fd, end)) < end; fd++)
        if (!relocate_duplicate((int)fd, PLACE_CLEAR_OF_PROGRAM))
            return;
}

/* Returns with the lock held, or nullptr. */
static struct descriptor *lock_created(long fd, enum descriptor_kind kind) {
    if (fd < 0)
        return nullptr;
    keep_numbers_clear(fd);
    struct descriptor *descriptor = kind ? descriptor_get(fd) : descriptor_peek(fd);
    if (!descriptor)
        return nullptr;
    lock_acquire(&descriptor->lock);
    descriptor_reset(descriptor);
    descriptor->kind = kind;
    /* The close that freed the number may last, as with SO_LINGER. */
    descriptor->reopened = descriptor->closer_count;
    return descriptor;
}

/* A call that came before the number was returned has just lost its registration. */
static void unlock_created(struct descriptor *descriptor) {
    struct batch woken = {};
    descriptor_wake_all(descriptor, &woken);
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
}

NOINLINE void descriptor_created(long fd, enum descriptor_kind kind) {
    descriptor_created_for_thread(fd, kind, 0);
}

void descriptor_created_for_thread(long fd, enum descriptor_kind kind, int thread_id) {
    struct descriptor *descriptor = lock_created(fd, kind);
    if (descriptor) {
        descriptor->thread_id = thread_id;
        unlock_created(descriptor);
    }
}

struct descriptor *descriptor_created_private(long fd, enum descriptor_kind kind,
                                              bool nonblocking) {
    enum pin_reason reason = fd < 0 ? PIN_NONE : parking_check_kind(kind);
    struct descriptor *descriptor = lock_created(fd, kind);
    if (descriptor) {
        descriptor->pin_reason = reason;
        descriptor_mark_private(descriptor, nonblocking);
        unlock_created(descriptor);
    }
    return descriptor;
}

void descriptor_copy_history(long fd, long source) {
    const struct descriptor *original = descriptor_peek(source);
    enum descriptor_kind kind = original ? load_relaxed(&original->kind) : KIND_UNKNOWN;
    if (is_thread_file_kind(kind))
        descriptor_created_for_thread(fd, kind, original->thread_id);
    enum pin_reason reason = original ? load_relaxed(&original->pin_reason) : PIN_NONE;
    struct descriptor *copy = reason && reason < PIN_FILE_TYPE ? descriptor_get(fd) : nullptr;
    if (copy)
        descriptor_raise_pin_reason(copy, reason);
}

/* The caller holds the lock. */
static bool detach_file(struct descriptor *descriptor, int fd, enum overflow_policy policy,
                        struct batch *woken) {
    if (unlikely(descriptor->references.first) &&
        !move_to_duplicate(descriptor, fd, PLACE_ANYWHERE, woken)) {
        if (policy == OVERFLOW_REFUSE)
            return false;
        move_references(descriptor, fd, REVOKED_FD, woken);
    }
    /* The kernel forgets a registration only when the file's last descriptor closes. */
    if (!descriptor_is_private(descriptor))
        descriptor_unregister(descriptor, fd);
    descriptor_reset(descriptor);
    return true;
}

bool descriptor_begin_close(struct descriptor *descriptor, int fd, enum overflow_policy policy) {
    struct batch woken = {};
    lock_acquire(&descriptor->lock);
    descriptor->closer_count++;
    bool detached = is_internal_fd(fd) || detach_file(descriptor, fd, policy, &woken);
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
    return detached;
}

void descriptor_end_close(struct descriptor *descriptor) {
    lock_acquire(&descriptor->lock);
    descriptor->closer_count--;
    descriptor->reopened = false;
    lock_release(&descriptor->lock);
}

static PER_ACTIVATION struct {
    struct lock lock; /* guards writes to closing_range too */
    unsigned count;
} range_closers;

static void extend_closing_range(unsigned first, unsigned last) {
    lock_acquire(&range_closers.lock);
    unsigned end = MIN(last, (unsigned)INT32_MAX) + 1;
    first = MIN(first, end);
    if (range_closers.count++) {
        end = MAX(end, closing_range.first + closing_range.count);
        first = MIN(first, closing_range.first);
    }
    store_seq_cst(&closing_range.word,
                  ((union fd_range){.first = first, .count = end - first}).word);
    lock_release(&range_closers.lock);
}

bool descriptors_begin_close(unsigned first, unsigned last, enum overflow_policy policy) {
    bool detached = true;
    extend_closing_range(first, last);

    for (unsigned fd = first; detached && fd <= last && fd < descriptors_get_end(); fd++) {
        struct descriptor *descriptor = descriptor_peek(fd);
        if (descriptor) {
            detached = descriptor_begin_close(descriptor, (int)fd, policy);
            descriptor_end_close(descriptor);
        }
    }
    return detached;
}

void descriptors_end_close(void) {
    lock_acquire(&range_closers.lock);
    if (!--range_closers.count)
        store_seq_cst(&closing_range.word, 0);
    lock_release(&range_closers.lock);
}

/* One that creates a descriptor is harmless: its number's state was reset when it was closed. */
bool io_uring_opcode_may_change_descriptor(uint8_t opcode) {
    constexpr uint8_t LAST_REVIEWED_OPCODE = IORING_OP_SEND_ZC;
    return opcode == IORING_OP_CLOSE || opcode == IORING_OP_SENDMSG ||
           opcode == IORING_OP_EPOLL_CTL || opcode == IORING_OP_URING_CMD ||
           opcode > LAST_REVIEWED_OPCODE;
}

COLD bool fallback_request_for_descriptors(struct thread *self) {
    /* A server must handle EMFILE anyway, and gains most from virtual threads at its limit. */
    constexpr unsigned MAX_THREADS = 64;
    bool duplicates_only = count_live_threads() > MAX_THREADS;
    return (!duplicates_only || internal_fds_have_duplicates()) &&
           internal_fds_count_below_limit(duplicates_only) &&
           (fallback_request_temporary(self) ||
            !fallback_request("the program needs every descriptor"));
}
