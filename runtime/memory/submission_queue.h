/*
 * submission_queue.h: finds the requests that the program has placed in io_uring's shared memory.
 *
 * A ring is identified by its inode. If its setup was seen, only its pending entries are read.
 * For a ring from before activation, all of them are.
 */
#pragma once

#include "runtime/base/range.h"

#include <linux/io_uring.h>

/* After io_uring_setup has returned `fd`. */
void submission_queue_note_setup(int fd, const struct io_uring_params *parameters);
/* After a shared mapping of any file. */
void submission_queue_note_mmap(int fd, uint64_t offset, struct range range);
/* At activation, for a mapping at IORING_OFF_SQES. */
void submission_queue_adopt(uint64_t inode, struct range entries);

constexpr int ANY_RING = -1;

/* Whether one of the next `count` requests may match. True too for a ring that cannot be read. */
bool submission_queue_may_hold(int fd, uint32_t count, bool (*matches)(uint8_t opcode));
