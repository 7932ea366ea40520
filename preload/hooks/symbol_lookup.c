#include "preload/hooks/symbol_lookup.h"

#include "runtime/base/atomic.h"
#include "runtime/base/kernel.h"
#include "runtime/base/text.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>

/* In a symbol's version index: the symbol is not the default version of its name. */
constexpr Elf64_Versym VERSION_HIDDEN = 0x8000;

struct symbol_table {
    const struct link_map *object;
    Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Versym *versions;
    const Elf64_Verdef *version_definitions;
    const uint32_t *gnu_hash, *sysv_hash; /* an object has either or both */
};

static struct symbol_table read_symbol_table(const struct link_map *object) {
    struct symbol_table table = {.object = object};
    for (const Elf64_Dyn *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates some entries, and only if the dynamic section is writable. */
        uintptr_t value = entry->d_un.d_ptr;
        void *address = (void *)(value < object->l_addr ? value + object->l_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            table.strings = address;
        else if (entry->d_tag == DT_VERSYM)
            table.versions = address;
        else if (entry->d_tag == DT_VERDEF)
            table.version_definitions = address;
        else if (entry->d_tag == DT_GNU_HASH)
            table.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            table.sysv_hash = address;
    }
    return table;
}

static bool has_version(const struct symbol_table *table, uint32_t index, const char *version) {
    Elf64_Versym version_index = table->versions ? table->versions[index] : VER_NDX_GLOBAL;
    if (!version || version_index == VER_NDX_GLOBAL)
        return !(version_index & VERSION_HIDDEN);
    for (const Elf64_Verdef *definition = table->version_definitions; definition;
         definition = definition->vd_next ? (void *)definition + definition->vd_next : nullptr)
        if (definition->vd_ndx == (version_index & ~VERSION_HIDDEN)) {
            const Elf64_Verdaux *auxiliary = (void *)definition + definition->vd_aux;
            return string_equals(table->strings + auxiliary->vda_name, version);
        }
    return false;
}

/* GNU hash layout: four header words, a Bloom filter of 64-bit words, the buckets, the chains. */
static const uint32_t *get_buckets(const uint32_t *gnu_hash) {
    return gnu_hash + 4 + 2 * gnu_hash[2];
}

/* The index of the symbol after `index` that may have `name`. 0 starts and ends the sequence. */
static uint32_t get_next_candidate(const struct symbol_table *table, const char *name,
                                   uint32_t index) {
    const uint32_t *header = table->gnu_hash;
    /* Objects with only a System V hash table are rare, so it supplies just the symbol count. */
    if (!header)
        return table->sysv_hash && index + 1 < table->sysv_hash[1] ? index + 1 : 0;
    uint32_t bucket_count = header[0], first_index = header[1];
    if (index) /* the low bit of a chain entry marks the end of its chain */
        return get_buckets(header)[bucket_count + index - first_index] & 1 ? 0 : index + 1;
    uint32_t hash = 5381;
    for (const char *byte = name; *byte; byte++)
        hash = hash * 33 + (unsigned char)*byte;
    return bucket_count ? get_buckets(header)[hash % bucket_count] : 0;
}

/* The same, for the symbols that define `name`. */
static uint32_t get_next_definition(const struct symbol_table *table, const char *name,
                                    uint32_t index) {
    if (!table->symbols || !table->strings)
        return 0;
    while ((index = get_next_candidate(table, name, index))) {
        const Elf64_Sym *symbol = &table->symbols[index];
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
            string_equals(table->strings + symbol->st_name, name))
            break;
    }
    return index;
}

static const Elf64_Sym *find_definition(const struct symbol_table *table, const char *name,
                                        const char *version) {
    for (uint32_t index = 0; (index = get_next_definition(table, name, index));)
        if (has_version(table, index, version))
            return &table->symbols[index];
    return nullptr;
}

static const struct link_map *find_own_object(void) {
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

/* Every search ends in an object that was loaded at startup, and those stay, so it needs no lock.
 */
static const Elf64_Sym *find_next_definition(const char *name, const char *version,
                                             struct symbol_table *table) {
    for (const struct link_map *object = find_own_object(); object && (object = object->l_next);) {
        *table = read_symbol_table(object);
        const Elf64_Sym *symbol = find_definition(table, name, version);
        if (symbol)
            return symbol;
    }
    return nullptr;
}

void *symbol_find_next(const char *name, const char *version) {
    struct symbol_table table;
    const Elf64_Sym *symbol = find_next_definition(name, version, &table);
    if (!symbol)
        return nullptr;
    void *address = (void *)(table.object->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)())address)() : address;
}

static const Elf64_Sym *find_next_in_libc(const char *name, const char *version,
                                          struct symbol_table *table) {
    const Elf64_Sym *symbol = find_next_definition(name, version, table);
    bool is_in_libc = symbol && find_definition(table, "__libc_early_init", nullptr);
    return is_in_libc ? symbol : nullptr;
}

bool symbol_is_next_in_libc(const char *name, const char *version) {
    struct symbol_table table;
    return find_next_in_libc(name, version, &table);
}

void *symbol_find_libc_tls(const char *name) {
    struct symbol_table table;
    const Elf64_Sym *symbol = find_next_in_libc(name, nullptr, &table);
    /* A TLS symbol's value is its offset in libc's block, which also holds errno. */
    const Elf64_Sym *known = symbol ? find_definition(&table, "errno", nullptr) : nullptr;
    return known ? (char *)&errno - known->st_value + symbol->st_value : nullptr;
}

/* A library's ELF header is at its load address, in the segment that also has its symbol table. */
static int get_table_protection(const struct link_map *object) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->l_addr;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(object->l_addr + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static void set_symbol_address(const struct symbol_table *table, uint32_t index,
                               uintptr_t address) {
    Elf64_Addr *value = &table->symbols[index].st_value;
    uintptr_t page = round_down((uintptr_t)value, PAGE);
    int protection = get_table_protection(table->object);
    if (kernel(mprotect, page, PAGE, protection | PROT_WRITE))
        return;
    store_relaxed(value, address - table->object->l_addr);
    kernel(mprotect, page, PAGE, protection);
}

void symbol_redirect_from_libc(const char *name, const char *version) {
    struct symbol_table libc;
    const Elf64_Sym *original = find_next_in_libc(name, version, &libc);
    if (!original || ELF64_ST_TYPE(original->st_info) != STT_FUNC)
        return;
    struct symbol_table own = read_symbol_table(find_own_object());
    const Elf64_Sym *hook = find_definition(&own, name, version);
    Elf64_Addr original_value = original->st_value;
    if (!hook || !libc.symbols)
        return;
    for (uint32_t index = 0; (index = get_next_definition(&libc, name, index));)
        if (libc.symbols[index].st_value == original_value)
            set_symbol_address(&libc, index, own.object->l_addr + hook->st_value);
}
