#include "preload/inspector/transport/library_status.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

char *find_library_mapping(int pid) {
    AUTO_FREE char *path = procfs_locate_file(pid, "maps");
    FILE *maps = fopen(path, "r");
    if (!maps)
        return nullptr;
    char *line = nullptr;
    AUTO_FREE char *first_line = nullptr;
    bool is_executable = false;
    for (size_t size = 0; !is_executable && getline(&line, &size, maps) > 0;) {
        if (!strstr(line, "/libvtshim"))
            continue;
        first_line = first_line ?: xstrndup(line, strcspn(line, "\n"));
        is_executable = strstr(line, " r-xp ") || strstr(line, " rwxp ");
    }
    free(line);
    fclose(maps);
    char *mapping = is_executable ? xstrdup(first_line) : nullptr;
    errno = 0;
    return mapping;
}

/* The offset of the activation status from the library's load address, or zero. */
static uint64_t find_status_section(const char *library_path) {
    int fd = open(library_path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return 0;
    Elf *elf = elf_begin(fd, ELF_C_READ, nullptr);
    uint64_t offset = 0;
    size_t name_table = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &name_table);
    for (Elf_Scn *section = nullptr; gelf_getshdr(section = elf_nextscn(elf, section), &header);)
        if (!strcmp(elf_strptr(elf, name_table, header.sh_name) ?: "", ACTIVATION_STATUS_SECTION))
            offset = header.sh_addr;
    elf_end(elf);
    close(fd);
    return offset;
}

/* Returns zero if the library's file cannot be read. */
static uint64_t find_status_address(int pid, const char *mapping) {
    char *rest;
    uint64_t load_address = strtoull(mapping, &rest, 16);
    const char *library_path = strchr(mapping, '/');
    AUTO_FREE char *directory = procfs_locate_file(pid, "");
    AUTO_FREE char *path_in_root = format_string("%sroot%s", directory, library_path);
    /* After an upgrade only this path still leads to the file, but it needs root. */
    AUTO_FREE char *mapped_file = format_string("%smap_files/%" PRIx64 "-%llx", directory,
                                                load_address, strtoull(rest + 1, nullptr, 16));
    uint64_t offset = find_status_section(mapped_file)
                          ?: find_status_section(path_in_root) ?: find_status_section(library_path);
    return offset ? load_address + offset : 0;
}

/* `mode` is O_RDONLY or O_WRONLY, and `offset` is within the status. */
static bool transfer_status_bytes(int pid, const char *mapping, int mode, size_t offset,
                                  void *buffer, size_t size) {
    AUTO_FREE char *path = procfs_locate_file(pid, "mem");
    uint64_t address = find_status_address(pid, mapping);
    int fd = address ? open(path, mode) : -1;
    if (fd < 0)
        return false;
    off_t position = (off_t)(address + offset);
    ssize_t length =
        mode == O_RDONLY ? pread(fd, buffer, size, position) : pwrite(fd, buffer, size, position);
    close(fd);
    return length == (ssize_t)size;
}

static bool has_magic(const struct activation_status *status) {
    return !memcmp(status->magic, ACTIVATION_STATUS_MAGIC, sizeof status->magic);
}

bool library_status_read(int pid, const char *mapping, struct activation_status *status) {
    if (!transfer_status_bytes(pid, mapping, O_RDONLY, 0, status, sizeof *status))
        return false;
    if (!has_magic(status)) /* every version has the reason */
        status->is_activating = status->is_detached = false;
    return true;
}

bool library_status_set_detached(int pid, const char *mapping) {
    struct activation_status status;
    return library_status_read(pid, mapping, &status) && has_magic(&status) &&
           transfer_status_bytes(pid, mapping, O_WRONLY,
                                 offsetof(struct activation_status, is_detached), &(uint8_t){true},
                                 sizeof status.is_detached);
}
