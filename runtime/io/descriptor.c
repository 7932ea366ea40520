#include "runtime/io/descriptor.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"

#include "runtime/sched/kernel_call.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

constexpr int MAX_DESCRIPTORS = 1 << 22;
constexpr unsigned INODE_HASH_COUNT = 1 << 18;

static PER_ACTIVATION struct {
    struct sparse_array table;
    unsigned end;
    uint32_t fork_epoch;     /* odd; each step makes every descriptor shared */
    uint32_t settings_epoch; /* even; each step outdates the queries of shared descriptors */
    uint64_t *pinned_inodes; /* a bit for each hash, so a collision only pins; may be nullptr */
} descriptors;

PER_ACTIVATION union fd_range closing_range;

bool descriptors_start(void) {
    descriptors.fork_epoch = 1;
    descriptors.settings_epoch = 2;
    return sparse_init(&descriptors.table, MAX_DESCRIPTORS);
}

struct descriptor *descriptor_peek(long fd) {
    return sparse_peek(&descriptors.table, (unsigned)fd, sizeof(struct descriptor));
}

COLD static struct descriptor *extend_table(unsigned fd) {
    unsigned end = round_up(MIN(fd, MAX_DESCRIPTORS - 1U) + 1, SPARSE_CHUNK);
    for (unsigned seen; (seen = descriptors_get_end()) < end;)
        compare_exchange(&descriptors.end, seen, end);
    return sparse_grow(&descriptors.table, fd, sizeof(struct descriptor));
}

struct descriptor *descriptor_get(long fd) {
    return descriptor_peek(fd) ?: (int)fd < 0 ? nullptr : extend_table(fd);
}

unsigned descriptors_get_end(void) { return load_acquire(&descriptors.end); }

int fd_poll_events(int fd, uint32_t events) {
    struct pollfd query = {fd, (short)events, 0};
    /* The call is refused if RLIMIT_NOFILE is zero. */
    return kernel(poll, &query, 1, 0) == -EINVAL ? POLLNVAL : query.revents;
}

int socket_get_option(int fd, int name) {
    int value = -1;
    socklen_t length = sizeof value;
    kernel(getsockopt, fd, SOL_SOCKET, name, &value, &length);
    return value;
}

bool descriptor_is_plain_file(struct descriptor *descriptor) {
    /* A query would slow a loop of open, read and close by a tenth. A wrong presumption only pins
     * a carrier; read and write then count as slow, and the kind is queried. */
    constexpr int MAX_PRESUMPTIONS = 8;
    enum descriptor_kind kind = load_relaxed(&descriptor->kind);
    return kind == KIND_FILE ||
           (kind == KIND_OPENED && descriptor->presumption_count++ < MAX_PRESUMPTIONS &&
            !kernel_call_is_slow(SYS_read) && !kernel_call_is_slow(SYS_write));
}

bool descriptor_is_classified(const struct descriptor *descriptor) {
    enum descriptor_kind kind = load_relaxed(&descriptor->kind);
    return kind > KIND_OPENED &&
           (descriptor_is_private(descriptor) || kind == KIND_FILE ||
            load_acquire(&descriptor->epoch) == descriptors_get_settings_epoch());
}

uint32_t descriptors_get_settings_epoch(void) { return load_seq_cst(&descriptors.settings_epoch); }

void descriptor_set_settings_epoch(struct descriptor *descriptor, uint32_t epoch) {
    if (!descriptor_is_private(descriptor))
        store_release(&descriptor->epoch, epoch);
}

void descriptor_raise_pin_reason(struct descriptor *descriptor, enum pin_reason reason) {
    for (enum pin_reason seen; (seen = load_relaxed(&descriptor->pin_reason)) < reason;)
        compare_exchange(&descriptor->pin_reason, seen, reason);
}

/* -1 for the anonymous inode, which unrelated files of every type share. */
static int get_inode_hash(int fd) {
    struct stat status = {};
    kernel(fstat, fd, &status);
    return status.st_mode & S_IFMT
               ? (int)((status.st_ino + status.st_dev * 0x9e3779b1) % INODE_HASH_COUNT)
               : -1;
}

/*
 * No query finds an unlisted option or ioctl, so the file's other numbers learn of it from this.
 * Returns whether it is the first for the inode.
 */
COLD static bool pin_inode(int fd) {
    if (!load_acquire(&descriptors.pinned_inodes))
        compare_exchange(&descriptors.pinned_inodes, nullptr,
                         (uint64_t *)memory_alloc_permanent(INODE_HASH_COUNT / 8));
    uint64_t *bits = load_acquire(&descriptors.pinned_inodes);
    int hash = get_inode_hash(fd);
    return bits && hash >= 0 && !(fetch_or(&bits[hash / 64], 1UL << hash % 64) >> hash % 64 & 1);
}

bool fd_has_pinned_inode(int fd) {
    const uint64_t *bits = load_acquire(&descriptors.pinned_inodes);
    int hash = bits ? get_inode_hash(fd) : -1;
    return hash >= 0 && load_seq_cst(&bits[hash / 64]) >> hash % 64 & 1;
}

void descriptor_settings_changed(long fd, enum pin_reason reason) {
    struct descriptor *descriptor = reason ? descriptor_get(fd) : nullptr;
    if (!descriptor)
        return;
    enum descriptor_kind kind = load_relaxed(&descriptor->kind);
    bool is_file = kind == KIND_OPENED || kind == KIND_FILE;
    bool is_first_reason = load_relaxed(&descriptor->pin_reason) < reason;
    descriptor_raise_pin_reason(descriptor, reason);
    if (descriptor_is_private(descriptor))
        return;
    if (reason == PIN_OPTION)
        pin_inode((int)fd);
    if (reason != PIN_IOCTL || (is_first_reason && !is_file && pin_inode((int)fd)))
        fetch_add(&descriptors.settings_epoch, 2);
}

void descriptor_keep_copy(struct descriptor *descriptor, struct file_copy *copy) {
    if (unlikely(is_thread_file_kind(descriptor->kind)) && descriptor->copy)
        memory_free(descriptor->copy, descriptor->copy->size);
    descriptor->copy = copy;
}

void descriptor_reset(struct descriptor *descriptor) {
    descriptor_keep_copy(descriptor, nullptr);
    descriptor->kind = KIND_UNKNOWN;
    descriptor->presumption_count = 0;
    descriptor->known = 0;
    descriptor->has_exceptional_event = false;
    descriptor->lacks_nowait = false;
    descriptor->pin_reason = PIN_NONE;
    descriptor->generation++;
    descriptor->registered = descriptor->epoch = descriptor->poller_index = 0;
    descriptor->peer = 0;
    descriptor->unread = 0;
    descriptor->drained_at = descriptor->edges;
    add_single_writer(&descriptor->edges, 1);
}

void descriptor_mark_private(struct descriptor *descriptor, bool nonblocking) {
    descriptor->nonblocking = nonblocking;
    descriptor->timeouts[READING] = descriptor->timeouts[WRITING] = 0;
    descriptor->known = KNOWN_TIMEOUTS | KNOWN_BLOCKING;
    descriptor->epoch = load_relaxed(&descriptors.fork_epoch);
}

void descriptors_pair(struct descriptor *first, struct descriptor *second, const int fds[2]) {
    if (first && second) {
        first->peer = fds[1];
        second->peer = fds[0];
    }
}

bool descriptor_is_private(const struct descriptor *descriptor) {
    return load_relaxed(&descriptor->epoch) == load_relaxed(&descriptors.fork_epoch);
}

void descriptor_mark_shared(long fd) {
    struct descriptor *descriptor = descriptor_peek(fd);
    if (descriptor)
        store_relaxed(&descriptor->epoch, 0);
}

void descriptors_mark_all_shared(void) {
    fetch_add(&descriptors.fork_epoch, 2);
    fetch_add(&descriptors.settings_epoch, 2);
}

void descriptor_modes_changed(long fd) {
    struct descriptor *descriptor = descriptor_peek(fd);
    if (!descriptor)
        return;
    lock_acquire(&descriptor->lock); /* or a reader could store a value from before the change */
    store_relaxed(&descriptor->known, 0);
    lock_release(&descriptor->lock);
}

void descriptor_set_waits_briefly(struct descriptor *descriptor, enum direction direction,
                                  bool waits_briefly) {
    if (waits_briefly)
        fetch_or(&descriptor->known, KNOWN_BRIEF_WAIT << direction);
    else
        fetch_and(&descriptor->known, ~(KNOWN_BRIEF_WAIT << direction));
}

static bool is_nonblocking(int fd) { return kernel(fcntl, fd, F_GETFL) & O_NONBLOCK; }

/* Zero for none. */
static nanos query_socket_timeout(int fd, enum descriptor_kind kind, enum direction direction) {
    struct timeval timeout = {0, 0};
    socklen_t length = sizeof timeout;
    if (is_socket_kind(kind))
        kernel(getsockopt, fd, SOL_SOCKET, direction == READING ? SO_RCVTIMEO : SO_SNDTIMEO,
               &timeout, &length);
    return nanos_from_timeval(timeout);
}

nanos fd_query_timeout(int fd, enum descriptor_kind kind, enum direction direction) {
    return is_nonblocking(fd) ? 0 : query_socket_timeout(fd, kind, direction) ?: NEVER;
}

static nanos read_timeout(const struct descriptor *descriptor, enum direction direction) {
    return load_acquire(&descriptor->nonblocking)
               ? 0
               : load_acquire(&descriptor->timeouts[direction]) ?: NEVER;
}

nanos descriptor_cache_timeout(struct descriptor *descriptor, int fd, enum direction direction) {
    uint8_t known = descriptor->known | KNOWN_BLOCKING;
    if (!(descriptor->known & KNOWN_BLOCKING))
        descriptor->nonblocking = is_nonblocking(fd);
    if (!descriptor->nonblocking && !(known & 1 << direction)) {
        descriptor->timeouts[direction] = query_socket_timeout(fd, descriptor->kind, direction);
        known |= 1 << direction;
    }
    store_release(&descriptor->known, known);
    return read_timeout(descriptor, direction);
}

nanos descriptor_get_cached_timeout(const struct descriptor *descriptor, enum direction direction) {
    uint8_t known = load_acquire(&descriptor->known);
    bool cached = descriptor_is_private(descriptor) && known & KNOWN_BLOCKING &&
                  (descriptor->nonblocking || known & 1 << direction);
    return likely(cached) ? read_timeout(descriptor, direction) : -1;
}
