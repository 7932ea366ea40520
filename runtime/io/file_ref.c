#include "runtime/io/file_ref.h"

#include "runtime/io/parking.h"
#include "runtime/io/poller.h"
#include "runtime/sched/kernel_call.h"
#include "runtime/sched/scheduler.h"

constexpr uint32_t UNMASKABLE_EVENTS = EPOLLERR | EPOLLHUP;
constexpr uint32_t EXCEPTIONAL_EVENTS = UNMASKABLE_EVENTS | EPOLLRDHUP | EPOLLPRI;

PER_ACTIVATION struct descriptor revoked_descriptor;

/* The caller holds the lock, as for all static functions here that take a descriptor. */
static bool link_reference(struct descriptor *descriptor, struct file_ref *ref) {
    if (unlikely(descriptor_is_closing(descriptor, ref->fd)))
        return false;
    list_append(&descriptor->references, &ref->link);
    ref->linked = true;
    return true;
}

static void copy_classification(struct file_ref *ref, const struct descriptor *descriptor) {
    ref->classified = descriptor_is_classified(descriptor);
    ref->kind = load_relaxed(&descriptor->kind);
    ref->pin_reason = load_relaxed(&descriptor->pin_reason);
}

COLD void file_ref_classify(struct file_ref *ref) {
    uint32_t epoch = descriptors_get_settings_epoch();
    int fd = file_ref_begin_attempt(ref);
    struct descriptor *descriptor = descriptor_get_referenced(fd);
    enum descriptor_kind kind = load_relaxed(&descriptor->kind);
    if (kind <= KIND_OPENED)
        kind = parking_query_kind(fd);
    if (kind != KIND_UNKNOWN) {
        descriptor_raise_pin_reason(descriptor, parking_query_settings(fd, kind));
        descriptor_set_settings_epoch(descriptor, epoch);
        store_release(&descriptor->kind, kind);
    }
    ref->kind = kind ?: KIND_FILE;
    ref->pin_reason = kind ? load_relaxed(&descriptor->pin_reason) : PIN_FILE_TYPE;
    ref->classified = true;
    file_ref_end_attempt(ref);
}

bool file_ref_link(struct file_ref *ref) {
    struct descriptor *descriptor = descriptor_peek(ref->fd);
    lock_acquire(&descriptor->lock);
    bool linked = link_reference(descriptor, ref);
    copy_classification(ref, descriptor);
    lock_release(&descriptor->lock);
    return linked;
}

long fd_open_duplicate(int source_fd, enum placement placement) {
    long fd = internal_fd_duplicate(source_fd, placement);
    if (fd < 0 || descriptor_get(fd))
        return fd;
    internal_fd_close((int)fd);
    return -ENOMEM;
}

/*
 * A close may linger long after the number has got its next file. So this resolves the number once,
 * as the kernel would. Not for a regular file, whose locks the duplicate's close would release, and
 * not during a close_range, which holds the lock that duplicates need.
 */
static bool link_to_duplicate(struct file_ref *ref) {
    if (load_seq_cst(&closing_range.word) || parking_query_kind(ref->fd) <= KIND_FILE)
        return false;
    long fd = fd_open_duplicate(ref->fd, PLACE_CLEAR_OF_PROGRAM);
    if (fd < 0)
        return false;
    struct descriptor *descriptor = descriptor_peek(fd);
    lock_acquire(&descriptor->lock);
    descriptor_reset(descriptor);
    ref->fd = (int)fd;
    ref->moved = ref->linked = true;
    ref->classified = false;
    list_append(&descriptor->references, &ref->link);
    lock_release(&descriptor->lock);
    return true;
}

/* A call with no reference cannot be continued, so it waits for a close that is brief. */
COLD static bool link_after_close(struct file_ref *ref) {
    constexpr unsigned MAX_ROUNDS = 1000;
    for (unsigned rounds = 0; rounds < MAX_ROUNDS;) {
        spin_once(&rounds);
        if (file_ref_link(ref))
            return true;
    }
    return link_to_duplicate(ref);
}

struct file_ref *file_ref_acquire(struct thread *self, int argument_index, int fd) {
    struct file_ref *ref = file_ref_find(self, argument_index);
    if (unlikely(ref))
        return ref;
    if (unlikely(!descriptor_get(fd) || self->io.file_count >= MAX_FILES_PER_CALL))
        return nullptr;
    ref = &self->io.files[self->io.file_count];
    file_ref_init(ref, self, fd);
    ref->argument_index = argument_index;
    if (unlikely(!file_ref_link(ref)) && !link_after_close(ref))
        return nullptr;
    self->io.file_count++;
    return ref;
}

struct descriptor *file_ref_lock_descriptor(const struct file_ref *ref) {
    for (;;) {
        int fd = load_acquire(&ref->fd);
        struct descriptor *descriptor = descriptor_get_referenced(fd);
        lock_acquire(&descriptor->lock);
        if (likely(fd == ref->fd))
            return descriptor;
        lock_release(&descriptor->lock);
    }
}

static bool can_be_woken(const struct file_ref *ref) {
    return ref->armed && !load_seq_cst(&ref->blocking);
}

static void wake_next_exclusive(struct descriptor *descriptor, uint32_t events,
                                struct batch *woken) {
    list_for_each(struct file_ref, ref, &descriptor->references)
        if (can_be_woken(ref) && ref->exclusive && ref->events & events) {
            thread_unpark(ref->thread, woken);
            return;
        }
}

NOINLINE void file_ref_requeue(struct file_ref *ref) {
    if (!load_relaxed(&ref->link.next))
        return;
    struct descriptor *descriptor = file_ref_lock_descriptor(ref);
    list_remove(&descriptor->references, &ref->link);
    list_append(&descriptor->references, &ref->link);
    lock_release(&descriptor->lock);
}

static void unlink_reference(struct file_ref *ref) {
    if (!ref->linked)
        return;
    struct descriptor *descriptor = file_ref_lock_descriptor(ref);
    struct batch woken = {};
    list_remove(&descriptor->references, &ref->link);
    ref->linked = false;
    if (unlikely(descriptor->references.first)) {
        if (ref->armed && ref->exclusive)
            wake_next_exclusive(descriptor, ref->events, &woken);
    } else if (unlikely(ref->moved) && is_internal_fd(ref->fd)) {
        descriptor_unregister(descriptor, ref->fd);
        descriptor_reset(descriptor);
        internal_fd_close(ref->fd);
    }
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
}

NOINLINE HOT void file_refs_release(struct thread *self) {
    while (self->io.file_count)
        unlink_reference(&self->io.files[--self->io.file_count]);
    while (self->io.waiter_count)
        unlink_reference(&self->io.waiters[--self->io.waiter_count]);
}

static bool has_any_moved(const struct file_ref *refs, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        if (file_ref_has_moved(&refs[i]))
            return true;
    return false;
}

bool file_refs_hold_closed_file(const struct thread *self) {
    return has_any_moved(self->io.files, self->io.file_count) ||
           has_any_moved(self->io.waiters, self->io.waiter_count);
}

NOINLINE long file_refs_call_kernel(struct thread *self, const long words[7]) {
    long resolved[7];
    for (int i = 0; i < 7; i++)
        resolved[i] = words[i];
    struct file_ref *end = self->io.files + self->io.file_count;
    for (struct file_ref *ref = self->io.files; ref < end; ref++) {
        store_relaxed(&ref->blocking, true);
        resolved[1 + ref->argument_index] = file_ref_begin_attempt(ref);
    }
    long result = kernel_call(self, resolved);
    for (struct file_ref *ref = self->io.files; ref < end; ref++) {
        file_ref_end_attempt(ref);
        store_relaxed(&ref->blocking, false);
    }
    return result;
}

NOINLINE static nanos query_timeout(struct file_ref *ref, enum direction direction) {
    nanos timeout;
    if (descriptor_is_private(file_ref_peek_descriptor(ref))) {
        struct descriptor *descriptor = file_ref_lock_descriptor(ref);
        timeout = descriptor_cache_timeout(descriptor, ref->fd, direction);
        lock_release(&descriptor->lock);
    } else {
        timeout = fd_query_timeout(file_ref_begin_attempt(ref), ref->kind, direction);
        file_ref_end_attempt(ref);
    }
    return timeout;
}

nanos file_ref_get_timeout(struct file_ref *ref, enum direction direction) {
    nanos cached = descriptor_get_cached_timeout(file_ref_peek_descriptor(ref), direction);
    return likely(cached >= 0 && !file_ref_has_moved(ref)) ? cached : query_timeout(ref, direction);
}

bool descriptor_register(struct descriptor *descriptor, int fd, uint32_t events) {
    if (likely(!(events & ~descriptor->registered)))
        return true;
    if (load_relaxed(&descriptor->pin_reason) == PIN_EPOLL_SET)
        return false;
    /* EPOLLOUT is registered only when needed: some files report it at each read. */
    events |= descriptor->registered | EXCEPTIONAL_EVENTS;
    long error = descriptor->registered ? -EEXIST
                                        : poller_control(descriptor->poller_index, EPOLL_CTL_ADD,
                                                         fd, descriptor->generation, events);
    if (error == -EEXIST)
        error = poller_control(descriptor->poller_index, EPOLL_CTL_MOD, fd, descriptor->generation,
                               events);
    if (!error)
        store_relaxed(&descriptor->registered, events);
    return !error;
}

/* Drops a registration in another poller, unless other calls depend on it there. */
NOINLINE static void follow_thread(struct descriptor *descriptor, const struct file_ref *ref) {
    /* A move takes two system calls, which a short connection or one stolen turn would not repay.
     */
    constexpr unsigned EDGES_PER_MOVE = 7;
    bool may_change_slot = descriptor->registered && is_socket_kind(descriptor->kind) &&
                           descriptor->edges % EDGES_PER_MOVE == 0;
    unsigned index = poller_select(ref->thread, descriptor->poller_index, may_change_slot);
    bool is_shared =
        descriptor->registered && descriptor->references.first != descriptor->references.last;
    if (index == descriptor->poller_index ||
        (is_shared && poller_is_served(descriptor->poller_index)))
        return;
    descriptor_unregister(descriptor, ref->fd);
    descriptor->poller_index = index;
}

NOINLINE enum arm_result file_ref_arm(struct file_ref *ref) {
    uint32_t events = ref->events | UNMASKABLE_EVENTS;
    /* Whoever drops a registration wakes the armed references, which then come here. */
    if (ref->armed && likely(slots.group_count == 1) &&
        !(events & ~load_relaxed(&file_ref_peek_descriptor(ref)->registered)))
        return ARM_DONE;
    struct descriptor *descriptor = file_ref_lock_descriptor(ref);
    enum arm_result result = ARM_REFUSED;
    if (slots.group_count > 1 || descriptor->poller_index ||
        load_relaxed(&slots.groups->is_saturated))
        follow_thread(descriptor, ref);
    if (descriptor_register(descriptor, ref->fd, events)) {
        result =
            ref->armed || (descriptor->edges == ref->edges && !ref->moved) ? ARM_DONE : ARM_RETRY;
        ref->armed = true;
    }
    lock_release(&descriptor->lock);
    return result;
}

/* The events were found no sooner than `found_after`, which is zero if they are only predicted. */
static void wake_waiters(struct descriptor *descriptor, uint32_t events, nanos found_after,
                         struct batch *woken) {
    uint32_t consumed = 0;
    list_for_each(struct file_ref, ref, &descriptor->references) {
        if (!can_be_woken(ref) || !(events & (ref->events | UNMASKABLE_EVENTS)) ||
            (ref->exclusive && consumed & ref->events))
            continue;
        consumed |= ref->exclusive ? ref->events : 0;
        if (found_after > ref->sees_from &&
            descriptor->references.first == descriptor->references.last)
            store_relaxed(&ref->seen, events);
        store_relaxed(&ref->has_event, true);
        thread_unpark(ref->thread, woken);
    }
}

void file_refs_prefetch(int fd, int depth) {
    const struct descriptor *descriptor = descriptor_peek(fd);
    if (descriptor)
        machine_prefetch(depth ? (const void *)load_relaxed(&descriptor->references.first)
                               : descriptor);
}

void file_refs_wake(int fd, uint32_t generation, uint32_t events, struct batch *woken) {
    struct descriptor *descriptor = descriptor_peek(fd);
    lock_acquire(&descriptor->lock);
    if (likely(generation == descriptor->generation)) {
        if (unlikely(events & EXCEPTIONAL_EVENTS))
            store_relaxed(&descriptor->has_exceptional_event, true);
        store_release(&descriptor->edges, descriptor->edges + 1);
        wake_waiters(descriptor, events, carrier_self()->sched.now, woken);
    }
    lock_release(&descriptor->lock);
}

NOINLINE HOT void file_refs_wake_peer(const struct descriptor *written, long byte_count) {
    struct descriptor *peer = descriptor_get_peer(written);
    if (!peer || byte_count <= 0)
        return;
    descriptor_count_unread(peer, byte_count);
    if (!load_relaxed(&peer->references.first))
        return;
    struct batch woken = {};
    lock_acquire(&peer->lock);
    wake_waiters(peer, EPOLLIN, 0, &woken);
    lock_release(&peer->lock);
    scheduler_submit(&woken);
}

void file_refs_wake_writers(struct descriptor *descriptor) {
    struct batch woken = {};
    if (!descriptor)
        return;
    lock_acquire(&descriptor->lock);
    wake_waiters(descriptor, EPOLLOUT, 0, &woken);
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
}

void descriptor_unregister(struct descriptor *descriptor, int fd) {
    if (descriptor->registered)
        poller_control(descriptor->poller_index, EPOLL_CTL_DEL, fd, 0, 0);
    descriptor->registered = 0;
}

void descriptor_wake_all(struct descriptor *descriptor, struct batch *woken) {
    list_for_each(struct file_ref, ref, &descriptor->references)
        if (ref->armed)
            thread_unpark(ref->thread, woken);
}

bool descriptor_leave_poller(int fd) {
    struct descriptor *descriptor = descriptor_peek(fd);
    if (!descriptor)
        return false;
    struct batch woken = {};
    lock_acquire(&descriptor->lock);
    bool was_registered = descriptor->registered;
    if (was_registered)
        descriptor_raise_pin_reason(descriptor, PIN_EPOLL_SET);
    descriptor_unregister(descriptor, fd);
    descriptor_wake_all(descriptor, &woken);
    lock_release(&descriptor->lock);
    scheduler_submit(&woken);
    return was_registered;
}
