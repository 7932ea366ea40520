/* channel.h: the reading side of the memory that a process shares with the watcher it started. */
#pragma once

#include "preload/inspector/transport/messages.h"

/* Maps the inherited descriptor. Exits if its size or protocol version is not the expected one. */
[[nodiscard]] struct channel *channel_map(void);

/*
 * Waits for a notification, for at most `timeout_ms`. Returns false once the process has closed
 * the wake-up descriptor, called exec or terminated.
 */
[[nodiscard]] bool channel_wait(int timeout_ms);

/* Returns nullptr if the ring buffer is empty. */
[[nodiscard]] const struct message *channel_read_message(struct channel *channel);
