#include "runtime/memory/submission_queue.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

constexpr unsigned MAX_RINGS = 1024;
/* Flags of io_uring_setup. The later ones may change the queue's layout. */
constexpr uint32_t SETUP_NO_INDEX_ARRAY = 1 << 16;
constexpr uint32_t SETUP_FIRST_UNKNOWN_FLAG = 1 << 19;

struct ring {
    uint64_t inode;
    int fd; /* as io_uring_setup returned it, or -1 */
    struct range entries;
    uintptr_t header; /* 0 if the layout or the mapping is unknown */
    uint32_t entry_count, entry_size, head_offset, index_array_offset;
};

/* The lock is for adding a ring. A ring is entered only after it has been set up and mapped. */
static PER_ACTIVATION struct {
    struct lock lock;
    struct ring *all;
    unsigned count;
} rings;

#define rings_for_each(each)                                                     \
    for (unsigned left_ = load_acquire(&rings.count), once_ = 1; once_; once_--) \
        for (struct ring *each = rings.all; left_; each++, left_--)

/* 0 if it is not open. */
static uint64_t get_inode(int fd) {
    struct stat status = {};
    kernel(newfstatat, fd, "", &status, AT_EMPTY_PATH);
    return status.st_ino;
}

static struct ring *find_ring_by_fd(int fd) {
    rings_for_each(ring)
        if (fd >= 0 && ring->fd == fd)
            return ring;
    return nullptr;
}

/* Replaces the ring that had the same descriptor. If there is no room, it stays unknown. */
static void add_ring(const struct ring *ring) {
    lock_acquire(&rings.lock);
    struct ring *closed = find_ring_by_fd(ring->fd);
    if (!rings.all)
        rings.all = memory_alloc_permanent(MAX_RINGS * sizeof *rings.all);
    if (closed) {
        *closed = *ring;
    } else if (rings.all && rings.count < MAX_RINGS) {
        rings.all[rings.count] = *ring;
        store_release(&rings.count, rings.count + 1);
    }
    lock_release(&rings.lock);
}

void submission_queue_note_setup(int fd, const struct io_uring_params *parameters) {
    uint32_t flags = parameters->flags;
    add_ring(&(struct ring){
        .inode = get_inode(fd),
        .fd = fd,
        .entry_count = flags < SETUP_FIRST_UNKNOWN_FLAG ? parameters->sq_entries : 0,
        .entry_size = sizeof(struct io_uring_sqe) * (flags & IORING_SETUP_SQE128 ? 2 : 1),
        .head_offset = parameters->sq_off.head,
        .index_array_offset = flags & SETUP_NO_INDEX_ARRAY ? 0 : parameters->sq_off.array});
}

void submission_queue_note_mmap(int fd, uint64_t offset, struct range range) {
    struct ring *ring = find_ring_by_fd(fd);
    if (!ring || ring->inode != get_inode(fd))
        return;
    if (offset == IORING_OFF_SQES)
        ring->entries = range;
    else if (offset == IORING_OFF_SQ_RING && ring->entry_count)
        ring->header = range.start;
}

void submission_queue_adopt(uint64_t inode, struct range entries) {
    add_ring(&(struct ring){.inode = inode, .fd = -1, .entries = entries});
}

/* An entry starts with its opcode. The program may have unmapped it. */
static bool entry_matches(uintptr_t address, bool (*matches)(uint8_t)) {
    long word = machine_load_word((uint32_t *)address);
    return word >= 0 && matches((uint8_t)word);
}

static bool ring_may_hold(const struct ring *ring, uint32_t count, bool (*matches)(uint8_t)) {
    long head =
        ring->header ? machine_load_word((uint32_t *)(ring->header + ring->head_offset)) : -1;
    if (head < 0) {
        for (uintptr_t entry = ring->entries.start; entry < ring->entries.end;
             entry += sizeof(struct io_uring_sqe))
            if (entry_matches(entry, matches))
                return true;
        return !ring->entries.start;
    }
    const uint32_t *index_array = (uint32_t *)(ring->header + ring->index_array_offset);
    for (uint32_t i = 0; i < MIN(count, ring->entry_count); i++) {
        long index = (head + i) & (ring->entry_count - 1);
        if (ring->index_array_offset)
            index = machine_load_word(&index_array[index]);
        if (entry_matches(ring->entries.start + index * ring->entry_size, matches))
            return true;
    }
    return !ring->entries.start;
}

bool submission_queue_may_hold(int fd, uint32_t count, bool (*matches)(uint8_t)) {
    uint64_t inode = fd == ANY_RING ? 0 : get_inode(fd);
    rings_for_each(ring) {
        if (fd != ANY_RING && ring->inode == inode)
            return ring_may_hold(ring, count, matches);
        if (fd == ANY_RING && ring->entries.start && ring_may_hold(ring, count, matches))
            return true;
    }
    return inode;
}
