#include "runtime/trace/channel.h"

#include "runtime/base/kernel.h"
#include "runtime/base/text.h"
#include "runtime/io/internal_fd.h"
#include "runtime/trace/statistics.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

constexpr nanos SHUTDOWN_TIMEOUT = 10 * SECOND;

PER_ACTIVATION struct channel *channel;

/* The limit on file sizes covers a memfd too, and going past it would signal the program. */
static bool resize_channel(long memory_fd) {
    struct rlimit limit = {0, 0};
    kernel(prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (raised.rlim_cur < sizeof *channel || kernel(prlimit64, 0, RLIMIT_FSIZE, &raised, nullptr))
        return false;
    long error = kernel(ftruncate, memory_fd, sizeof *channel);
    kernel(prlimit64, 0, RLIMIT_FSIZE, &limit, nullptr);
    return !error;
}

static bool map_channel(long memory_fd) {
    /* Sealed, so that the program cannot make the inspector fault. */
    if (memory_fd < 0 || !resize_channel(memory_fd) ||
        kernel(fcntl, memory_fd, F_ADD_SEALS, F_SEAL_SHRINK))
        return false;
    long address =
        kernel(mmap, 0, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (is_error(address))
        return false;
    kernel(madvise, address, sizeof *channel, MADV_DONTFORK);
    kernel(madvise, address, sizeof *channel, MADV_DONTDUMP);
    channel = (struct channel *)address;
    channel->version = PROTOCOL_VERSION;
    statistics_collect_totals(&channel->totals);
    channel->began = channel->totals.now;
    channel->counters.threads = channel->counters.peak_threads = 1;
    return true;
}

bool channel_open(bool (*launch)(int memory_fd, int socket_fd)) {
    int socket_fds[2] = {-1, -1};
    if (kernel(socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds))
        return false;
    bool adopted = internal_fd_adopt(INTERNAL_INSPECTOR, socket_fds[0]);
    long memory_fd = kernel(memfd_create, "vtshim", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (adopted && map_channel(memory_fd) && !launch((int)memory_fd, socket_fds[1]))
        channel_close();
    kernel(close, memory_fd);
    kernel(close, socket_fds[1]);
    return channel;
}

static uint64_t write_ring(uint64_t position, const void *bytes, size_t size) {
    size_t first = MIN(size, RING_SIZE - position % RING_SIZE);
    __builtin_memcpy(channel->ring + position % RING_SIZE, bytes, first);
    __builtin_memcpy(channel->ring, (const char *)bytes + first, size - first);
    return position + size;
}

bool channel_send([[maybe_unused]] struct message_sink *sink, enum message_type type,
                  const void *body, size_t size) {
    struct message_header header = {type, size};
    /* The last eighth is reserved, so that the end of every pin that was sent still fits. */
    size_t capacity = type == MESSAGE_PIN_END ? RING_SIZE : RING_SIZE - RING_SIZE / 8;
    if (channel->written - load_acquire(&channel->read) + sizeof header + size > capacity)
        return false;
    store_release(&channel->written,
                  write_ring(write_ring(channel->written, &header, sizeof header), body, size));
    return true;
}

void channel_notify(void) {
    kernel(sendto, internal_fd_acquire(INTERNAL_INSPECTOR), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    internal_fd_release();
}

void channel_set_reason(const char *reason) {
    struct text text = TEXT_IN(channel->reason);
    text_add(&text, reason);
}

void channel_shut_down(void) {
    nanos deadline = deadline_after(SHUTDOWN_TIMEOUT);
    struct pollfd watcher = {internal_fd_acquire(INTERNAL_INSPECTOR), POLLIN, 0};
    kernel(shutdown, watcher.fd, SHUT_WR);
    while (kernel(poll, &watcher, 1, time_until(deadline) / MILLISECOND) == -EINTR) {
    }
    internal_fd_release();
}

void channel_close(void) {
    kernel(munmap, channel, sizeof *channel);
    channel = nullptr;
}
