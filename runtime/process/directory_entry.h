/* directory_entry.h: the records that getdents and getdents64 return. */
#pragma once

#include "runtime/sched/call.h"

/* Both kinds start alike. getdents64 has the type before the name, and getdents in the last byte.
 */
struct [[gnu::packed]] directory_entry {
    uint64_t inode, next_offset;
    uint16_t length;
    char rest[];
};

/* Of a record whose name is a thread id. */
constexpr size_t MAX_TASK_ENTRY_SIZE = 32;

static inline const char *directory_entry_get_name(const struct call *call,
                                                   const struct directory_entry *entry) {
    return entry->rest + (call->number == SYS_getdents64);
}

/* Builds the record of a subdirectory in `record`, and returns its length. */
size_t directory_entry_format(const struct call *call, char record[MAX_TASK_ENTRY_SIZE],
                              const char *name, uint64_t inode, uint64_t next_offset);

/* The same, named by a thread id. */
size_t directory_entry_format_task(const struct call *call, char record[MAX_TASK_ENTRY_SIZE],
                                   int id, uint64_t inode, uint64_t next_offset);

/*
 * Replaces `entry`, among the call's `length` bytes of results, with `size` bytes from `record`.
 * Returns the new length, for which the buffer must have room.
 */
long directory_entry_replace(const struct call *call, long length, struct directory_entry *entry,
                             const char *record, size_t size);
