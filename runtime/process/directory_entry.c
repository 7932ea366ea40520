#include "runtime/process/directory_entry.h"

#include "runtime/base/text.h"

#include <dirent.h>

size_t directory_entry_format(const struct call *call, char record[MAX_TASK_ENTRY_SIZE],
                              const char *name, uint64_t inode, uint64_t next_offset) {
    struct directory_entry *entry = (struct directory_entry *)record;
    size_t name_length = string_length(name);
    size_t length = round_up(sizeof *entry + name_length + sizeof "t", sizeof inode);
    bool type_is_first = call->number == SYS_getdents64;
    __builtin_memset(record, 0, MAX_TASK_ENTRY_SIZE);
    *entry = (struct directory_entry){inode, next_offset, length};
    __builtin_memcpy(entry->rest + type_is_first, name, name_length);
    record[type_is_first ? sizeof *entry : length - 1] = DT_DIR;
    return length;
}

size_t directory_entry_format_task(const struct call *call, char record[MAX_TASK_ENTRY_SIZE],
                                   int id, uint64_t inode, uint64_t next_offset) {
    char bytes[12];
    struct text name = TEXT_IN(bytes);
    text_add_number(&name, id);
    return directory_entry_format(call, record, bytes, inode, next_offset);
}

long directory_entry_replace(const struct call *call, long length, struct directory_entry *entry,
                             const char *record, size_t size) {
    char *tail = (char *)entry + entry->length;
    long tail_length = (char *)call->arg[1] + length - tail;
    long growth = (long)size - entry->length;
    for (long i = 0; i < tail_length && growth; i++) {
        long index = growth > 0 ? tail_length - 1 - i : i;
        tail[index + growth] = tail[index];
    }
    __builtin_memcpy(entry, record, size);
    return length + growth;
}
