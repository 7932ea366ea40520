#include "preload/inspector/transport/core_file.h"

#include "preload/inspector/base/strings.h"
#include "runtime/base/common.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static void read_notes(struct core_file *core, const GElf_Phdr *segment) {
    Elf_Data *notes =
        elf_getdata_rawchunk(core->elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name_offset, body_offset;
    for (size_t offset = 0;
         notes && (offset = gelf_getnote(notes, offset, &note, &name_offset, &body_offset));) {
        const char *body = (const char *)notes->d_buf + body_offset;
        if (note.n_type == NT_PRSTATUS && note.n_descsz == sizeof *core->tasks) {
            core->tasks = XRESIZEVEC(struct elf_prstatus, core->tasks, core->task_count + 1);
            memcpy(&core->tasks[core->task_count++], body, sizeof *core->tasks);
        } else if (note.n_type == NT_PRPSINFO && note.n_descsz == sizeof(struct elf_prpsinfo)) {
            memcpy(&core->pid, body + offsetof(struct elf_prpsinfo, pr_pid), sizeof core->pid);
        }
    }
}

static void read_segments(struct core_file *core) {
    size_t header_count = 0;
    bool is_truncated = false;
    elf_getphdrnum(core->elf, &header_count);
    core->segments = XNEWVEC(GElf_Phdr, header_count);
    GElf_Phdr segment;
    for (size_t i = 0; i < header_count && gelf_getphdr(core->elf, (int)i, &segment); i++) {
        size_t available = core->size - MIN(segment.p_offset, core->size);
        is_truncated |= segment.p_filesz > available;
        segment.p_filesz = MIN(segment.p_filesz, available);
        if (segment.p_type == PT_NOTE)
            read_notes(core, &segment);
        else if (segment.p_type == PT_LOAD && segment.p_filesz)
            core->segments[core->segment_count++] = segment;
    }
    if (is_truncated)
        log_error("%s is truncated, so threads or frames may be missing (see ulimit -c)",
                  core->name);
}

const struct core_file *core_file_open(const char *path) {
    struct core_file *core = XCNEW(struct core_file);
    core->name = escape_string(path, PATH_MAX);
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status))
        exit_with_error("cannot open %s: %m", core->name);
    GElf_Ehdr header;
    core->elf = S_ISREG(status.st_mode) ? elf_begin(fd, ELF_C_READ_MMAP, nullptr) : nullptr;
    core->bytes = elf_rawfile(core->elf, &core->size);
    if (!core->bytes || !gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE ||
        header.e_machine != EM_X86_64)
        exit_with_error("%s is not an uncompressed x86-64 core file", core->name);
    read_segments(core);
    return core;
}

static int compare_address_to_segment(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const GElf_Phdr *segment = element;
    return address < segment->p_vaddr ? -1 : address - segment->p_vaddr >= segment->p_filesz;
}

size_t core_file_read(const struct core_file *core, void *buffer, uint64_t address, size_t size) {
    size_t done = 0;
    for (const GElf_Phdr *segment;
         done < size && (segment = bsearch(&address, core->segments, core->segment_count,
                                           sizeof *segment, compare_address_to_segment));) {
        uint64_t offset = address - segment->p_vaddr;
        size_t length = MIN(size - done, segment->p_filesz - offset);
        memcpy((char *)buffer + done, core->bytes + segment->p_offset + offset, length);
        done += length;
        address += length;
    }
    return done;
}

const struct elf_prstatus *core_file_find_task(const struct core_file *core, int tid) {
    for (size_t i = 0; i < core->task_count; i++)
        if (core->tasks[i].pr_pid == tid)
            return &core->tasks[i];
    return nullptr;
}
