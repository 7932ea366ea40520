#include "runtime/io/poller.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/io/internal_fd.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

constexpr int STOLEN_EVENT_COUNT = 4; /* at most, from the set of a busy slot */

constexpr int TOKEN_WAKE_UP = -1;
constexpr int TOKEN_CLOCK = -2;
constexpr int TOKEN_FIRST_SLOT = -3; /* less the rank */

static PER_ACTIVATION poller_callback *descriptor_ready;
static PER_ACTIVATION poller_prefetch *prefetch_descriptor;

/* So that ours stay a small share of the process's descriptors. */
constexpr unsigned DESCRIPTORS_PER_INTERNAL_FD = 8;

/* The groups' sets come first, and then those of each group's slots. */
constexpr unsigned MAX_SETS = MAX_GROUPS * (1 + DEFAULT_GROUP_SIZE);

enum poller_flags : unsigned { NOTIFIED = 1, HAS_SET = 2 };

static PER_ACTIVATION struct {
    struct poller {
        alignas(CACHE_LINE) unsigned flags; /* a group's; a futex word, until HAS_SET */
        unsigned slot_set_count;            /* a group's */
        enum internal_fd epoll;             /* a group's wake-up descriptor is the next */
        bool is_exposed;                    /* a slot's */
    } *all;
    unsigned count;          /* groups that have a set */
    unsigned added_count;    /* internal descriptors, after the first group's */
    unsigned slot_set_count; /* of all groups */
    bool growing;
} pollers;

static unsigned get_slot_set(unsigned group_index, unsigned rank) {
    return MAX_GROUPS + group_index * DEFAULT_GROUP_SIZE + rank;
}

static unsigned get_group_of_set(unsigned index) {
    return index < MAX_GROUPS ? index : (index - MAX_GROUPS) / DEFAULT_GROUP_SIZE;
}

static bool has_own_set(const struct slot *slot) {
    return slot->rank < load_acquire(&pollers.all[slot->group->index].slot_set_count);
}

static long control_set(unsigned index, int operation, int fd, uint32_t events, uint64_t token) {
    struct epoll_event event = {events | EPOLLET, {.u64 = token}};
    long result =
        kernel(epoll_ctl, internal_fd_acquire(pollers.all[index].epoll), operation, fd, &event);
    internal_fd_release();
    return result;
}

long poller_control(unsigned index, int operation, int fd, uint32_t generation, uint32_t events) {
    return control_set(index, operation, fd, events, (uint64_t)generation << 32 | fd);
}

/* A registration outlives the number, so `fd` can be moved afterwards. */
static bool register_and_adopt(enum internal_fd which, unsigned index, long fd, int token) {
    if (fd >= 0 && control_set(index, EPOLL_CTL_ADD, (int)fd, EPOLLIN, token)) {
        kernel(close, fd);
        return false;
    }
    return internal_fd_adopt(which, fd);
}

/* A timer that never expires, and that reports when somebody sets the time of day. */
static long open_clock_timer(void) {
    struct itimerspec never = {.it_value = timespec_from(NEVER)};
    long fd = kernel(timerfd_create, CLOCK_REALTIME, TFD_CLOEXEC);
    kernel(timerfd_settime, fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, nullptr);
    return fd;
}

static void write_wake_up(unsigned index) {
    uint64_t one = 1; /* every write is an edge, so nobody needs to read */
    kernel(write, internal_fd_acquire(pollers.all[index].epoll + 1), &one, sizeof one);
    internal_fd_release();
}

/* After a failure of the caller, the next one continues with this epoll descriptor. */
static bool open_epoll(unsigned index, enum internal_fd epoll) {
    bool has_epoll = internal_fd_acquire(epoll) >= 0;
    internal_fd_release();
    pollers.all[index].epoll = epoll;
    return has_epoll || internal_fd_adopt(epoll, kernel(epoll_create1, EPOLL_CLOEXEC));
}

static bool open_group_set(unsigned index, enum internal_fd epoll) {
    static_assert(INTERNAL_WAKE_UP == INTERNAL_EPOLL + 1);
    return open_epoll(index, epoll) &&
           register_and_adopt(epoll + 1, index, kernel(eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK),
                              TOKEN_WAKE_UP);
}

static bool open_descriptors(void) {
    return open_group_set(0, INTERNAL_EPOLL) &&
           register_and_adopt(INTERNAL_CLOCK, 0, open_clock_timer(), TOKEN_CLOCK);
}

static long control_slot_set(unsigned group_index, unsigned rank, int operation) {
    int fd = internal_fd_acquire_second(pollers.all[get_slot_set(group_index, rank)].epoll);
    return control_set(group_index, operation, fd, EPOLLIN | EPOLLONESHOT,
                       (uint32_t)(TOKEN_FIRST_SLOT - rank));
}

static bool expose_slot_set(unsigned group_index, unsigned rank) {
    bool *is_exposed = &pollers.all[get_slot_set(group_index, rank)].is_exposed;
    if (load_seq_cst(is_exposed) || exchange(is_exposed, true))
        return true;
    /* There is no member to modify at first, or after the set's number has changed. */
    if (!control_slot_set(group_index, rank, EPOLL_CTL_MOD) ||
        !control_slot_set(group_index, rank, EPOLL_CTL_ADD))
        return true;
    store_seq_cst(is_exposed, false);
    return false;
}

bool poller_start(poller_callback *on_ready, poller_prefetch *prefetch) {
    prefetch_descriptor = prefetch;
    descriptor_ready = on_ready;
    pollers.all = memory_alloc_permanent(MAX_SETS * sizeof *pollers.all);
    if (!pollers.all || !internal_fds_open(open_descriptors))
        return false;
    pollers.all->flags = HAS_SET;
    pollers.count = 1;
    pollers_grow();
    return true;
}

static bool has_groups_without_set(void) {
    return load_relaxed(&pollers.count) < load_relaxed(&slots.group_count);
}

/* A single slot gains nothing from a set of its own. */
static bool has_slots_without_set(void) {
    unsigned parallelism = load_relaxed(&pool.parallelism);
    return parallelism > 1 &&
           load_relaxed(&pollers.slot_set_count) <
               MIN(parallelism, load_relaxed(&pollers.count) * DEFAULT_GROUP_SIZE);
}

static bool needs_another_set(void) {
    return (has_groups_without_set() || has_slots_without_set()) &&
           (load_relaxed(&pollers.added_count) + 2) * DESCRIPTORS_PER_INTERNAL_FD <=
               internal_fds_get_frontier() &&
           internal_fds_have_room();
}

static bool add_group_set(enum internal_fd epoll) {
    unsigned index = pollers.count;
    if (!open_group_set(index, epoll))
        return false;
    /* Moves the sleepers from the futex, and repeats a notification that one may have missed. */
    store_seq_cst(&pollers.all[index].flags, HAS_SET | NOTIFIED);
    kernel_futex_wake(&pollers.all[index].flags);
    write_wake_up(index);
    store_release(&pollers.count, index + 1);
    add_single_writer(&pollers.added_count, 2);
    return true;
}

static bool add_slot_set(enum internal_fd epoll) {
    unsigned index = pollers.slot_set_count % pollers.count;
    while (pollers.all[index].slot_set_count == DEFAULT_GROUP_SIZE)
        index = (index + 1) % pollers.count;
    unsigned rank = pollers.all[index].slot_set_count;
    if (!open_epoll(get_slot_set(index, rank), epoll) || !expose_slot_set(index, rank))
        return false;
    store_release(&pollers.all[index].slot_set_count, rank + 1);
    add_single_writer(&pollers.added_count, 1);
    add_single_writer(&pollers.slot_set_count, 1);
    return true;
}

void pollers_grow(void) {
    if (likely(!needs_another_set()) || exchange(&pollers.growing, true))
        return;
    for (bool has_grown = true; has_grown && needs_another_set();) {
        enum internal_fd epoll = INTERNAL_FD_COUNT + pollers.added_count;
        has_grown = has_groups_without_set() ? add_group_set(epoll) : add_slot_set(epoll);
    }
    store_release(&pollers.growing, false);
}

bool poller_is_served(unsigned index) {
    const struct slot_group *group = &slots.groups[get_group_of_set(index)];
    return group == slots.groups || (slot_follow(&group->first) && load_seq_cst(&group->open));
}

unsigned poller_select(const struct thread *thread, unsigned current, bool may_change_slot) {
    unsigned index = thread->sched.group_index % load_acquire(&pollers.count);
    index = poller_is_served(index) ? index : 0;
    if (!load_relaxed(&slots.groups[index].is_saturated))
        return index;
    const struct slot *slot = thread->sched.carrier->sched.slot;
    if (may_change_slot && slot->group->index == index && has_own_set(slot))
        return get_slot_set(index, slot->rank);
    return get_group_of_set(current) == index ? current : index;
}

/* Those with a deadline on the wall clock will recompute it. */
COLD static void wake_all_threads(struct batch *woken) {
    threads_for_each(thread)
        thread_unpark(thread, woken);
}

static long wait_for_events(unsigned index, struct epoll_event *events, int max_count,
                            nanos timeout) {
    int epoll = internal_fd_acquire(pollers.all[index].epoll);
    long count;
    if (timeout == 0 || timeout == NEVER) {
        count = kernel(epoll_wait, epoll, events, max_count, timeout ? -1 : 0);
    } else {
        /* epoll oversleeps by up to 0.5%, which nanosleep does not. The caller will come again. */
        struct timespec length =
            timespec_from(timeout > 50 * MILLISECOND ? timeout - timeout / 128 : timeout);
        count = kernel(epoll_pwait2, epoll, events, max_count, &length, nullptr, 0);
    }
    internal_fd_release();
    return count;
}

COLD static bool wait_on_futex(struct poller *poller, nanos timeout) {
    if (!timeout)
        return false;
    kernel_futex_wait(&poller->flags, 0, deadline_after(timeout));
    return fetch_and(&poller->flags, ~NOTIFIED) & NOTIFIED;
}

/* What a set has reported besides the program's descriptors. */
struct internal_events {
    bool notified;
    unsigned slot_ranks; /* one bit each */
};

static struct internal_events deliver_events(struct carrier *self, unsigned index, int max_count,
                                             nanos timeout, struct batch *woken) {
    struct internal_events found = {};
    long count = wait_for_events(index, self->io.events, max_count, timeout);
    for (int depth = 0; depth < PREFETCH_DEPTHS && count > 1; depth++)
        for (long i = 0; i < count; i++)
            prefetch_descriptor(self->io.events[i].data.fd, depth);
    for (long i = 0; i < count; i++) {
        int token = self->io.events[i].data.fd;
        if (likely(token >= 0))
            descriptor_ready(token, self->io.events[i].data.u64 >> 32, self->io.events[i].events,
                             woken);
        else if (token == TOKEN_WAKE_UP)
            found.notified = true;
        else if (token == TOKEN_CLOCK)
            wake_all_threads(woken);
        else
            found.slot_ranks |= 1U << (TOKEN_FIRST_SLOT - token);
    }
    return found;
}

/* A busy carrier leaves a set to its slot's owner. Returns the ranks that it failed to expose. */
static unsigned expose_slot_sets(const struct carrier *self, unsigned index) {
    const struct slot_group *group = &slots.groups[index];
    unsigned set_count = load_acquire(&pollers.all[index].slot_set_count);
    bool is_busy = !self->sched.idle && self->sched.role != CARRIER_MONITOR;
    unsigned failed_ranks = 0;
    if (!set_count ||
        (is_busy && !load_relaxed(&group->vacant) && load_relaxed(&group->open) >= set_count))
        return 0;
    group_for_each_slot(slot, group)
        if (slot->rank < set_count && !(is_busy && load_relaxed(&slot->owner)))
            failed_ranks |= !expose_slot_set(index, slot->rank) << slot->rank;
    return failed_ranks;
}

/* Taking all of a busy owner's events would leave it idle, and it would take them back. */
static int get_share(const struct carrier *self, unsigned index, unsigned rank,
                     const struct batch *woken) {
    if (self->sched.role == CARRIER_MONITOR) /* it polls only for carriers that are stuck */
        return POLL_BATCH;
    group_for_each_slot(slot, &slots.groups[index])
        if (slot->rank == rank && slot != self->sched.slot && !slot_is_unattended(slot))
            return self->sched.idle && !woken->first ? STOLEN_EVENT_COUNT : 0;
    return POLL_BATCH;
}

bool poller_poll(struct carrier *self, unsigned index, nanos timeout, struct batch *woken) {
    struct poller *poller = &pollers.all[index];
    if (unlikely(index) && !(load_seq_cst(&poller->flags) & HAS_SET))
        return wait_on_futex(poller, timeout);
    unsigned failed_ranks = expose_slot_sets(self, index);
    struct internal_events found =
        deliver_events(self, index, POLL_BATCH,
                       unlikely(failed_ranks) ? MIN(timeout, MILLISECOND) : timeout, woken);
    if (found.notified)
        store_seq_cst(&poller->flags, HAS_SET);
    for (unsigned ranks = found.slot_ranks | failed_ranks; ranks; ranks &= ranks - 1) {
        unsigned rank = __builtin_ctz(ranks);
        if (found.slot_ranks & 1U << rank)
            store_seq_cst(&pollers.all[get_slot_set(index, rank)].is_exposed, false);
        int share = get_share(self, index, rank, woken);
        if (share)
            deliver_events(self, get_slot_set(index, rank), share, 0, woken);
        bool has_other_sleeper = load_seq_cst(&slots.groups[index].sleepers) > (timeout != 0);
        if (has_other_sleeper && !expose_slot_set(index, rank))
            poller_notify(index);
    }
    return found.notified;
}

void poller_poll_slot(struct carrier *self, struct batch *woken) {
    const struct slot *slot = self->sched.slot;
    unsigned index = get_slot_set(slot->group->index, slot->rank);
    if (has_own_set(slot) && !load_relaxed(&pollers.all[index].is_exposed))
        deliver_events(self, index, POLL_BATCH, 0, woken);
}

void poller_notify(unsigned index) {
    unsigned *flags = &pollers.all[index].flags;
    unsigned before = load_seq_cst(flags);
    if (!(before & NOTIFIED))
        before = fetch_or(flags, NOTIFIED);
    if (before == HAS_SET)
        write_wake_up(index);
    else if (!before)
        kernel_futex_wake(flags);
}
