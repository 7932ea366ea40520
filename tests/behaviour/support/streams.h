// Byte streams in which each byte identifies its connection and offset, so that a lost, repeated or
// misdirected byte is detected, and the channels that carry them.
#pragma once
#include "descriptors.h"

enum channel_type { CHANNEL_PIPE, CHANNEL_UNIX, CHANNEL_TCP, CHANNEL_TYPE_COUNT };

static const char *const channel_type_names[] = {"pipe", "UNIX socket", "TCP socket"};

enum { TCP_SEND_BUFFER_SIZE = 64 << 10 }; // less than one segment would stall on delayed ACKs

// fds[0] is for reading and fds[1] for writing. The buffers are small, so that writers block.
static inline void open_channel(enum channel_type type, int fds[2]) {
    if (type == CHANNEL_PIPE) {
        CHECK(!pipe(fds) && fcntl(fds[1], F_SETPIPE_SZ, 4096) > 0);
    } else if (type == CHANNEL_UNIX) {
        open_unix_pair(fds);
        set_socket_option(fds[1], SO_SNDBUF, 4096);
    } else {
        open_tcp_pair(fds);
        set_socket_option(fds[1], SO_SNDBUF, TCP_SEND_BUFFER_SIZE);
    }
}

// A write of this many bytes blocks until the peer reads.
static inline size_t get_blocking_size(enum channel_type type) {
    return type == CHANNEL_TCP ? 384 << 10 : 96 << 10;
}

// The high four bits are those of the stream's id, and the low four a hash of the id and the
// offset.
static inline unsigned char get_stream_byte(unsigned id, size_t offset) {
    uint32_t hash = (offset + (id << 20)) * 0x9e3779b1;
    return id << 4 | (hash ^ hash >> 15) * 0x85ebca6b >> 28;
}

static inline bool is_byte_of_stream(unsigned char byte, unsigned id) {
    return byte >> 4 == id % 16;
}

struct stream {
    unsigned id;
    size_t offset; // of the next byte
};

// The next `size` bytes, in memory from malloc.
static inline unsigned char *generate_bytes(struct stream *stream, size_t size) {
    unsigned char *bytes = malloc(size);
    CHECK(bytes);
    for (size_t i = 0; i < size; i++)
        bytes[i] = get_stream_byte(stream->id, stream->offset++);
    return bytes;
}

// `bytes` must be the next `size` bytes. `context` starts the failure message.
static inline void verify_bytes(struct stream *stream, const unsigned char *bytes, size_t size,
                                const char *context) {
    for (size_t i = 0; i < size; i++, stream->offset++)
        CHECK(bytes[i] == get_stream_byte(stream->id, stream->offset),
              "%s: stream %u has byte %#x at offset %zu", context, stream->id, bytes[i],
              stream->offset);
}

static inline void write_stream(int fd, struct stream *stream, size_t size) {
    unsigned char *bytes = generate_bytes(stream, size);
    CHECK_EQ(write(fd, bytes, size), size);
    free(bytes);
}

// Reads and verifies `max_size` bytes, or fewer at end of file. Returns their count.
static inline size_t read_stream(int fd, struct stream *stream, size_t max_size,
                                 const char *context) {
    unsigned char bytes[16 << 10];
    size_t total = 0;
    for (long count = 1; count && total < max_size; total += count) {
        count = read(fd, bytes, max_size - total < sizeof bytes ? max_size - total : sizeof bytes);
        CHECK(count >= 0, "%s", context);
        verify_bytes(stream, bytes, count, context);
    }
    return total;
}
