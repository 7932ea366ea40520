#include "preload/host.h"

#include "preload/cgroup.h"
#include "preload/text_file.h"
#include "runtime/asm/machine.h"
#include "runtime/memory/shared_memory.h"
#include "runtime/memory/submission_queue.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static int match_libc(struct dl_phdr_info *info, [[maybe_unused]] size_t size, void *result) {
    struct object object = {};
    bool has_version = false;
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++) {
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        struct range range = {start, start + header->p_memsz};
        if (header->p_type == PT_LOAD && header->p_flags & PF_X)
            object.text = range;
        if (header->p_type == PT_LOAD)
            has_version |= range_contains(range, (uintptr_t)gnu_get_libc_version());
        if (header->p_type == PT_GNU_EH_FRAME)
            object.unwind_index = (const void *)start;
    }
    if (has_version)
        *(struct object *)result = object;
    return has_version;
}

struct object host_find_libc(void) {
    struct object libc = {};
    dl_iterate_phdr(match_libc, &libc);
    return libc;
}

static void *find_vdso_function(const char *name) {
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = vdso ? dlsym(vdso, name) : nullptr;
    dlerror();
    return function;
}

static struct range get_function_range(void *function) {
    Dl_info info;
    ElfW(Sym) *symbol = nullptr;
    dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT);
    return (struct range){(uintptr_t)function,
                          (uintptr_t)function + (symbol ? symbol->st_size : 0)};
}

/* A line starts like "7f00-7f10 rw-s OFFSET DEVICE INODE". */
static void note_mapping(char *line, void *context) {
    uintptr_t *previous_end = context;
    uintptr_t start = parse_unsigned_long(line, &line, 16);
    uintptr_t end = parse_unsigned_long(line + 1, &line, 16);
    if (strstr(line, " [stack]"))
        platform.main_stack = (struct range){*previous_end, end};
    *previous_end = end;
    if (strlen(line) <= 4 || line[4] != 's')
        return;
    shared_memory_record(start, end - start, true);
    bool is_entries = parse_unsigned_long(line + 5, &line, 16) == IORING_OFF_SQES;
    char *inode = is_entries && strstr(line, "[io_uring]") ? strchr(line + 1, ' ') : nullptr;
    if (inode)
        submission_queue_adopt(parse_unsigned_long(inode, nullptr, 10), (struct range){start, end});
}

static void describe_limits(void) {
    struct cgroup_limits limits = cgroup_read_limits("/proc/self/cgroup", "/sys/fs/cgroup");
    struct sysinfo machine;
    platform.cpu_quota = limits.cpus;
    platform.cpu_quota_sources = limits.cpu_quota_sources;
    platform.memory_limit = limits.memory;
    if (!sysinfo(&machine))
        platform.memory_limit = MIN(limits.memory, machine.totalram * machine.mem_unit);
}

/* What stays the same in a forked child. */
static void describe_program(void) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    platform.own_image = (struct range){(uintptr_t)__ehdr_start, (uintptr_t)trampoline_restorer};
    platform.abort = abort;
    platform.libc_text = host_find_libc().text;
    platform.libc_syscall = get_function_range(dlvsym(RTLD_NEXT, "syscall", "GLIBC_2.2.5"));
    platform.clock_gettime = find_vdso_function("__vdso_clock_gettime");
    platform.vector_state_size = machine_get_vector_state_size();
    platform.signal_frame_size = sysconf(_SC_MINSIGSTKSZ);
}

void host_describe(void) {
    if (!platform.own_image.start)
        describe_program();
    describe_limits();
    if (!file_for_each_line("/proc/self/maps", note_mapping, &(uintptr_t){}))
        shared_memory_assume_all();
}
