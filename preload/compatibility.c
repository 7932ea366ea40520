#include "preload/compatibility.h"

#include "preload/libc_check.h"
#include "preload/text_file.h"
#include "runtime/base/kernel.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <dlfcn.h>
#include <link.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

bool program_uses_namespaces;

static bool has_go_note(const struct dl_phdr_info *object, const ElfW(Phdr) * header) {
    const char *at = (const char *)(object->dlpi_addr + header->p_vaddr);
    size_t alignment = header->p_align == 8 ? 8 : 4;
    for (const char *end = at + header->p_memsz; at + sizeof(ElfW(Nhdr)) < end;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
        if (note->n_namesz && !strncmp(at + sizeof *note, "Go", note->n_namesz))
            return true;
        at += round_up(round_up(sizeof *note + note->n_namesz, alignment) + note->n_descsz,
                       alignment);
    }
    return false;
}

static int find_foreign_runtime(struct dl_phdr_info *object, [[maybe_unused]] size_t size,
                                void *result) {
    const char **reason = result;
    if (strstr(object->dlpi_name, "/vgpreload_core"))
        *reason = "the program runs under valgrind";
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_NOTE && has_go_note(object, &object->dlpi_phdr[i]))
            *reason = "Go programs schedule their own threads";
    return *reason != nullptr;
}

/* The base of the object whose definition the program uses. */
static void *find_defining_object(const char *name) {
    Dl_info info;
    ElfW(Sym) *symbol = nullptr;
    dladdr1(dlsym(RTLD_DEFAULT, name), &info, (void **)&symbol, RTLD_DL_SYMENT);
    return symbol && symbol->st_shndx != SHN_UNDEF ? info.dli_fbase : nullptr;
}

/* A sanitizer that is linked in exports nothing of its own, but takes both of these from libc. */
static bool has_sanitizer(void) {
    void *definer = find_defining_object("malloc");
    return definer && definer == find_defining_object("sigaction") &&
           definer != find_defining_object("gnu_get_libc_version");
}

static bool has_other_tasks(void) {
    constexpr nlink_t LINKS_WITH_ONE_TASK = 3;
    /* Without /proc, libc tells. Once alone, a process gets other tasks only through us. */
    static bool was_alone;
    struct stat tasks = {};
    if (!kernel(stat, "/proc/self/task", &tasks))
        return tasks.st_nlink != LINKS_WITH_ONE_TASK;
    was_alone |= __libc_single_threaded;
    return !was_alone;
}

static bool may_use_matrix_tiles(void) {
    uint64_t features = 0;
    kernel(arch_prctl, ARCH_GET_XCOMP_PERM, &features);
    return features & 1UL << FEATURE_TILE_DATA;
}

static void find_shared_writable(char *line, void *is_found) {
    *(bool *)is_found |= strstr(line, " rw-s ") != nullptr;
}

/* The libc of another namespace has no hooks, so its robust locks would hold virtual ids. */
static bool shares_memory_from_second_libc(void) {
    bool shares_memory = false;
    if (program_uses_namespaces)
        file_for_each_line("/proc/self/maps", find_shared_writable, &shares_memory);
    return shares_memory;
}

static bool can_trap_calls(void) {
    /* A range that allows everything. */
    return !kernel(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, -1L, nullptr) &&
           !kernel(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}

/* Checked once: in a forked child the loader may be locked, by a thread that is not there. */
static const char *check_program(void) {
    static bool is_checked;
    static const char *reason;
    if (!is_checked && !dl_iterate_phdr(find_foreign_runtime, &reason) && has_sanitizer())
        reason = "the program is built with a sanitizer";
    is_checked = true;
    return reason;
}

const char *find_unsupported_condition(void) {
    const char *reason = check_program();
    if (reason)
        return reason;
    if (has_other_tasks())
        return "threads were running before vtshim could start";
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        return "this machine does not offer FSGSBASE";
    if (may_use_matrix_tiles())
        return "the program uses AMX";
    if (!can_trap_calls())
        return "Syscall User Dispatch (Linux 5.11) is missing or forbidden";
    if (shares_memory_from_second_libc())
        return "the program uses both dlmopen and shared memory";
    return check_untested_libc();
}
