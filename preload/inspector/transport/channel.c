#include "preload/inspector/transport/channel.h"

#include "preload/inspector/base/log.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct channel *channel_map(void) {
    struct stat status;
    struct channel *channel =
        mmap(nullptr, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, WATCHER_CHANNEL, 0);
    if (channel == MAP_FAILED || fstat(WATCHER_CHANNEL, &status) ||
        status.st_size != sizeof *channel || channel->version != PROTOCOL_VERSION)
        exit_with_error("vtshim-inspector and the library are of different versions");
    return channel;
}

bool channel_wait(int timeout_ms) {
    char notifications[256];
    return poll(&(struct pollfd){WATCHER_SOCKET, POLLIN, 0}, 1, timeout_ms) <= 0 ||
           read(WATCHER_SOCKET, notifications, sizeof notifications) > 0;
}

/* The acquire pairs with the producer's release of `written`; the release, with its acquire. */
static bool read_ring(void *source, void *buffer, size_t size) {
    struct channel *channel = source;
    uint64_t position = channel->read;
    if (load_acquire(&channel->written) - position < size)
        return false;
    size_t offset = position % RING_SIZE;
    size_t size_before_wrap = MIN(size, RING_SIZE - offset);
    memcpy(mempcpy(buffer, channel->ring + offset, size_before_wrap), channel->ring,
           size - size_before_wrap);
    store_release(&channel->read, position + size);
    return true;
}

const struct message *channel_read_message(struct channel *channel) {
    return message_read(read_ring, channel);
}
