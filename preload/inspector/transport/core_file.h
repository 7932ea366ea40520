/* core_file.h: the memory and the kernel threads in an ELF core file. */
#pragma once

#include <gelf.h>
#include <sys/procfs.h>

struct core_file {
    char *name; /* its escaped path, for messages */
    Elf *elf;
    const char *bytes;
    size_t size;
    GElf_Phdr *segments; /* in ascending order of address */
    size_t segment_count;
    struct elf_prstatus *tasks; /* the first is the one that received the signal */
    size_t task_count;
    int pid;
};

/* Exits unless `path` is an x86-64 core file. It stays open until the inspector exits. */
[[nodiscard]] const struct core_file *core_file_open(const char *path);

/* Returns how many bytes from `address` on the file holds, up to `size`. */
size_t core_file_read(const struct core_file *core, void *buffer, uint64_t address, size_t size);
#define CORE_READ(core, object, address) \
    (core_file_read(core, object, (uintptr_t)(address), sizeof *(object)) == sizeof *(object))

/* Returns nullptr if there is none. */
const struct elf_prstatus *core_file_find_task(const struct core_file *core, int tid);
