#include "runtime/io/internal_fd.h"

#include "runtime/base/kernel.h"

#include <fcntl.h>
#include <sys/resource.h>

constexpr int MIN_TABLE_SIZE = 1024;
constexpr int MAX_BASE = 65536; /* from here on they stay, and the program's numbers skip them */
constexpr int DUPLICATE_END = 1 << 22; /* duplicates may go further */

static PER_ACTIVATION struct {
    int numbers[INTERNAL_FD_COUNT + MAX_ADDED_INTERNAL_FDS]; /* zero for none */
    unsigned ceiling;                                        /* new duplicates go just below this */
    struct lock move_lock;       /* guards `ceiling`, and the limit while it is raised */
    struct rlimit limit_outside; /* during internal_fds_open */
    unsigned frontier; /* the program's highest number, but for any that it chose far beyond ours */
    unsigned end;      /* none of ours has been at or above this */
    unsigned duplicate_count;
    int added_count; /* entries of `numbers` in use after the fixed ones */
} state;

static uint64_t internal_bitmap[DUPLICATE_END / 64]; /* closing clears it, so it needs no reset */

static int get_count(void) { return INTERNAL_FD_COUNT + load_relaxed(&state.added_count); }

static struct rlimit read_descriptor_limit(void) {
    struct rlimit limit = {0, 0};
    kernel(prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
    return limit;
}

bool is_internal_fd(long fd) {
    return (unsigned)fd < load_relaxed(&state.end) &&
           load_relaxed(&internal_bitmap[(unsigned)fd / 64]) >> fd % 64 & 1;
}

unsigned internal_fd_find(unsigned first, unsigned end) {
    for (unsigned fd = first; fd < MIN(end, load_relaxed(&state.end));
         fd = round_down(fd, 64) + 64) {
        uint64_t above = load_relaxed(&internal_bitmap[fd / 64]) >> fd % 64;
        if (above)
            return MIN(fd + __builtin_ctzl(above), end);
    }
    return end;
}

static void close_number(int fd) {
    fetch_and(&internal_bitmap[fd / 64], ~(1UL << fd % 64));
    kernel(close, fd);
}

void internal_fd_close(int fd) {
    fetch_add(&state.duplicate_count, -1);
    close_number(fd);
}

bool internal_fds_have_duplicates(void) { return load_relaxed(&state.duplicate_count); }

static long duplicate_from(int fd, long lowest, long end) {
    constexpr int ABOVE_STDERR = 3;
    long copy = kernel(fcntl, fd, F_DUPFD_CLOEXEC, MAX(lowest, ABOVE_STDERR));
    if (copy >= end)
        kernel(close, copy);
    if (copy < 0 || copy >= end)
        return -EMFILE;
    store_relaxed(&state.end, MAX(state.end, copy + 1));
    fetch_or(&internal_bitmap[copy / 64], 1UL << copy % 64);
    return copy;
}

/* They fill the end of the table, so that the program's numbers run out without a jump. */
static long get_depth(int end_index) {
    long depth = 1;
    for (int which = 0; which < end_index; which++)
        depth += state.numbers[which] != 0;
    return depth;
}

/* At `depth` below the ceiling or as near as there is room, or else wherever there is. */
static long duplicate_below_ceiling(int fd, long depth) {
    long ceiling = state.ceiling;
    long copy = -EMFILE;
    for (long distance = depth; copy < 0 && distance <= ceiling / 2; distance *= 2)
        copy = duplicate_from(fd, ceiling - distance, ceiling);
    if (copy < 0)
        copy = duplicate_from(fd, ceiling / 2, MAX_BASE);
    return copy < 0 ? duplicate_from(fd, 0, MAX_BASE) : copy;
}

/* Returns the limit as it was. */
static struct rlimit raise_limit(rlim_t by) {
    struct rlimit limit = read_descriptor_limit();
    struct rlimit raised = {MIN(limit.rlim_cur + by, limit.rlim_max), limit.rlim_max};
    kernel(prlimit64, 0, RLIMIT_NOFILE, &raised, nullptr);
    return limit;
}

static void restore_limit(struct rlimit limit) {
    kernel(prlimit64, 0, RLIMIT_NOFILE, &limit, nullptr);
}

void internal_fds_lock(void) { lock_acquire(&state.move_lock); }
void internal_fds_unlock(void) { lock_release(&state.move_lock); }

static long duplicate_even_past_limit(int fd, long depth) {
    long copy = state.ceiling <= read_descriptor_limit().rlim_cur
                    ? duplicate_below_ceiling(fd, depth)
                    : -EMFILE;
    if (copy >= 0)
        return copy;
    struct rlimit limit = raise_limit(MAX_BASE);
    copy = duplicate_from(fd, (long)limit.rlim_cur, MAX_BASE);
    restore_limit(limit);
    return copy < 0 ? duplicate_below_ceiling(fd, depth) : copy;
}

/* Below the ceiling while there is room, so as not to extend the kernel's table. */
static long duplicate_clear_of_program(int fd) {
    long floor = load_relaxed(&state.frontier) + 2L * INTERNAL_FD_MARGIN;
    long ceiling = state.ceiling;
    long copy = -EMFILE;
    for (long distance = 2L * get_count(); copy < 0 && ceiling - distance >= floor; distance *= 2)
        copy = duplicate_from(fd, ceiling - distance, ceiling);
    if (copy >= 0)
        return copy;
    struct rlimit limit = raise_limit(DUPLICATE_END);
    copy = duplicate_from(fd, MIN(MAX(ceiling, floor), (long)limit.rlim_cur), DUPLICATE_END);
    restore_limit(limit);
    return copy;
}

long internal_fd_duplicate(int fd, enum placement placement) {
    if (kernel(fcntl, fd, F_GETFD) < 0)
        return -EBADF;
    lock_acquire(&state.move_lock);
    long copy = duplicate_clear_of_program(fd);
    if (copy < 0 && placement == PLACE_ANYWHERE)
        copy = duplicate_below_ceiling(fd, get_count());
    fetch_add(&state.duplicate_count, copy >= 0);
    lock_release(&state.move_lock);
    return copy;
}

/* Where ours should end, once the program's have come as far as `reached`. */
static unsigned compute_ceiling(long reached, struct rlimit limit) {
    rlim_t required = reached + 2L * INTERNAL_FD_MARGIN + state.added_count;
    rlim_t table = MIN_TABLE_SIZE;
    while (table < required)
        table *= 2;
    rlim_t allowed = required < limit.rlim_cur ? limit.rlim_cur : limit.rlim_cur + get_count();
    return MIN(MIN(table, allowed), MIN(limit.rlim_max, MAX_BASE));
}

bool internal_fds_open(bool (*open_descriptors)(void)) {
    state.limit_outside =
        raise_limit(2L * get_count()); /* a first number for each, in a full table */
    bool opened = open_descriptors();
    restore_limit(state.limit_outside);
    return opened;
}

unsigned internal_fds_get_frontier(void) { return load_relaxed(&state.frontier); }

bool internal_fds_have_room(void) {
    unsigned ceiling = load_relaxed(&state.ceiling);
    return internal_fds_get_frontier() + 2 * INTERNAL_FD_MARGIN + get_count() < ceiling &&
           ceiling <= read_descriptor_limit().rlim_cur;
}

bool internal_fd_adopt(enum internal_fd which, long fd) {
    if (fd < 0)
        return false;
    lock_acquire(&state.move_lock);
    store_relaxed(&state.added_count, MAX(state.added_count, which + 1 - INTERNAL_FD_COUNT));
    state.ceiling = state.ceiling ?: compute_ceiling(fd, state.limit_outside);
    state.frontier = MAX(state.frontier, fd);
    long high = duplicate_below_ceiling((int)fd, get_depth(get_count()));
    kernel(close, fd);
    store_seq_cst(&state.numbers[which], (int)MAX(high, 0));
    lock_release(&state.move_lock);
    return high > 0;
}

void internal_fds_close(void) {
    store_relaxed(&state.ceiling, 0);
    for (int which = 0; which < get_count(); which++) {
        int fd = exchange(&state.numbers[which], 0);
        if (fd)
            close_number(fd);
    }
}

void internal_fds_close_duplicates(void) {
    for (unsigned fd = 0; (fd = internal_fd_find(fd, DUPLICATE_END)) < DUPLICATE_END;)
        internal_fd_close((int)fd);
}

static inline int publish_number(enum internal_fd which, int *in_use) {
    int fd;
    do {
        fd = load_seq_cst(&state.numbers[which]);
        store_seq_cst(in_use, fd);
    } while (unlikely(fd != load_seq_cst(&state.numbers[which])));
    return fd ?: -1;
}

int internal_fd_acquire(enum internal_fd which) {
    return publish_number(which, &carrier_self()->io.internal_fds_in_use[0]);
}

int internal_fd_acquire_second(enum internal_fd which) {
    return publish_number(which, &carrier_self()->io.internal_fds_in_use[1]);
}

void internal_fd_release(void) {
    store_release(&carrier_self()->io.internal_fds_in_use[0], 0);
    store_release(&carrier_self()->io.internal_fds_in_use[1], 0);
}

static bool is_using_number(const struct carrier *carrier, int fd) {
    return load_seq_cst(&carrier->io.internal_fds_in_use[0]) == fd ||
           load_seq_cst(&carrier->io.internal_fds_in_use[1]) == fd;
}

static void move_descriptor(enum internal_fd which, int to) {
    int from = exchange(&state.numbers[which], to);
    carriers_for_each(carrier)
        for (unsigned rounds = 0; is_using_number(carrier, from); spin_once(&rounds))
            if (carrier->sched.role != CARRIER_MONITOR)
                carrier_kick(carrier); /* it may be asleep in epoll */
    close_number(from);
}

/* Moves them all if there is a higher ceiling, and in any case `required_fd`. */
COLD static bool move_beyond(long reached, int required_fd) {
    bool moved = true;
    lock_acquire(&state.move_lock);
    unsigned ceiling = compute_ceiling(reached, read_descriptor_limit());
    bool rises = ceiling > state.ceiling;
    if (rises)
        store_relaxed(&state.ceiling, ceiling);
    for (int which = 0; which < get_count(); which++) {
        int number = state.numbers[which];
        if (!number || !(rises || number == required_fd))
            continue;
        long copy = duplicate_even_past_limit(number, rises ? get_depth(which) : get_count());
        if (copy > 0)
            move_descriptor(which, (int)copy);
        moved &= copy > 0 || number != required_fd;
    }
    lock_release(&state.move_lock);
    return moved;
}

static bool is_duplicate(unsigned fd) {
    for (int which = 0; which < get_count(); which++)
        if (load_relaxed(&state.numbers[which]) == (int)fd)
            return false;
    return true;
}

unsigned internal_fds_count_below_limit(bool duplicates_only) {
    unsigned limit = read_descriptor_limit().rlim_cur;
    unsigned lowest = internal_fd_find(0, limit);
    unsigned count = 0;
    /* EMFILE has other causes. A table that is too full for a pipe has at most one gap. */
    if (kernel(fcntl, lowest - 1, F_GETFD) < 0 && kernel(fcntl, lowest - 2, F_GETFD) < 0)
        return 0;
    for (unsigned fd = lowest; fd < limit; fd = internal_fd_find(fd + 1, limit))
        count += !duplicates_only || is_duplicate(fd);
    return count;
}

bool internal_fd_vacate(int fd) { return move_beyond(fd, fd); }

void internal_fds_keep_clear_of(long fd) {
    if (unlikely(fd > load_relaxed(&state.frontier)) &&
        fd <= load_relaxed(&state.ceiling) + load_relaxed(&state.duplicate_count))
        store_relaxed(&state.frontier, fd);
    if (unlikely((unsigned long)(load_relaxed(&state.ceiling) - 1 - fd) <
                 (unsigned)get_count() + INTERNAL_FD_MARGIN) &&
        fd >= 0)
        move_beyond(fd, 0);
}
