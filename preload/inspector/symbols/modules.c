#include "preload/inspector/symbols/modules.h"

#include "preload/inspector/base/procfs.h"
#include "preload/inspector/base/strings.h"

#include <fcntl.h>
#include <stdckdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Dwfl *get_dwfl(void) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    static Dwfl *dwfl;
    if (dwfl)
        return dwfl;
    dwfl = dwfl_begin(&callbacks);
    if (!dwfl)
        exit_with_error("libdw: %s", dwfl_errmsg(-1));
    return dwfl;
}

Dwfl_Module *module_find(uint64_t address) {
    Dwarf_Addr start = 0, end = 0;
    Dwfl_Module *module = dwfl_addrmodule(get_dwfl(), address);
    dwfl_module_info(module, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
    return address >= start && address < end ? module : nullptr;
}

static uint64_t find_segment_vaddr(Elf *elf, uint32_t type) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == type)
            return header.p_vaddr;
    return 0;
}

uint64_t module_get_segment_address(Dwfl_Module *module, uint32_t type) {
    GElf_Addr bias = 0;
    uint64_t vaddr = find_segment_vaddr(dwfl_module_getelf(module, &bias), type);
    return vaddr ? vaddr + bias : 0;
}

const void *module_get_bytes(uint64_t address, size_t size) {
    GElf_Addr bias = 0;
    GElf_Phdr header;
    size_t file_size = 0;
    Elf *elf = dwfl_module_getelf(module_find(address), &bias);
    const char *file = elf_rawfile(elf, &file_size);
    for (int i = 0; file && gelf_getphdr(elf, i, &header); i++) {
        uint64_t segment_offset = address - bias - header.p_vaddr;
        if (header.p_type != PT_LOAD || segment_offset >= header.p_filesz)
            continue;
        uint64_t start, end;
        if (ckd_add(&start, header.p_offset, segment_offset) || ckd_add(&end, start, size))
            return nullptr;
        return end <= file_size ? file + start : nullptr;
    }
    return nullptr;
}

/* Copies the inspector's vDSO, which is the same in every process. */
[[nodiscard]] static int open_vdso(void) {
    const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = vdso ? memfd_create("vdso", 0) : -1;
    if (fd >= 0 && write(fd, vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize) < 0)
        log_error("cannot copy the vDSO: %m");
    return fd;
}

[[nodiscard]] static int open_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) || !S_ISREG(status.st_mode) ? -1 : open(path, O_RDONLY | O_NONBLOCK);
}

/* Takes ownership of `fd`. The address of the dynamic section rejects most other builds. */
static bool try_add_file(int fd, const char *path, const struct module_record *record) {
    if (fd < 0)
        return false;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    bool matches = find_segment_vaddr(elf, PT_DYNAMIC) + record->bias == record->dynamic_section;
    elf_end(elf);
    Dwfl *dwfl = get_dwfl();
    dwfl_report_begin_add(dwfl);
    bool is_added = matches && dwfl_report_elf(dwfl, path, path, fd, record->bias, true);
    dwfl_report_end(dwfl, nullptr, nullptr);
    if (!is_added)
        close(fd);
    return is_added;
}

void module_add(int pid, const struct module_record *record) {
    if (module_find(record->dynamic_section))
        return;
    AUTO_FREE char *path = format_string("%.*s", MODULE_PATH_SIZE, record->path);
    if (!strcmp(path, "linux-vdso.so.1")) {
        try_add_file(open_vdso(), path, record);
        return;
    }
    /* In a container only `procfs_path` is correct, and after a chroot only `path`. */
    AUTO_FREE char *directory = procfs_locate_file(pid, *path == '/' ? "root" : "cwd");
    AUTO_FREE char *procfs_path = format_string("%s/%s", directory, path);
    if (!try_add_file(open_regular_file(procfs_path), path, record))
        try_add_file(open_regular_file(path), path, record);
}

const struct message *read_message_after_modules(struct snapshot *snapshot, int pid) {
    const struct message *message;
    while ((message = snapshot_read_message(snapshot)) && message->type == MESSAGE_MODULE)
        module_add(pid, &message->module);
    return message;
}

void module_add_from_core(Elf *core) {
    dwfl_report_begin_add(get_dwfl());
    dwfl_core_file_report(get_dwfl(), core, nullptr);
    dwfl_report_end(get_dwfl(), nullptr, nullptr);
}
