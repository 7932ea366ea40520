/*
 * channel.h: the runtime's end of the memory and the socket that it shares with a watcher.
 *
 * Invariants
 *   The runtime never waits for the watcher, except in channel_shut_down.
 *   The ring holds whole messages only.
 *
 * Ownership
 *   written, and the ring beyond it  the holder of the observer's lock
 *   read                             the watcher
 *
 * Ordering
 *   Each side's release of its own count pairs with the other's acquire.
 */
#pragma once

#include "runtime/trace/message_sink.h"

/* nullptr unless an inspector is watching. */
extern struct channel *channel;

/*
 * Within internal_fds_open. `launch` starts the inspector with the two descriptors that it is
 * given, which are closed afterwards.
 */
[[nodiscard]] bool channel_open(bool (*launch)(int memory_fd, int socket_fd));

/* Never waits: it is false if the ring is full. One sender at a time. */
bool channel_send(struct message_sink *sink, enum message_type type, const void *body, size_t size);
void channel_notify(void);

/* Why the process continues on kernel threads. */
void channel_set_reason(const char *reason);

/* Tells the watcher that recording has ended, and waits until it has exited, for at most 10 s. */
void channel_shut_down(void);

/* Once no carrier can be using it. */
void channel_close(void);
