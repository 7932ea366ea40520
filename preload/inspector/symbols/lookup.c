#include "preload/inspector/symbols/lookup.h"

#include "preload/inspector/symbols/modules.h"

#include <dwarf.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <limits.h>

static char *demangle_symbol(const char *symbol) {
    AUTO_FREE char *unversioned = format_string("%.*s", (int)strcspn(symbol, "@"), symbol);
    AUTO_FREE char *demangled = cplus_demangle(unversioned, DMGL_AUTO);
    return escape_string(demangled ?: unversioned, PATH_MAX);
}

/* libdw also returns the nearest preceding symbol, which in a stripped file is unrelated. */
static const char *find_symbol(Dwfl_Module *module, uint64_t address, GElf_Off *offset) {
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(module, address, offset, &symbol, nullptr, nullptr, nullptr);
    return name && *offset < symbol.st_size ? name : nullptr;
}

/* libdw searches a symbol table linearly, so each address is resolved only once. */
static json_t *lookup_cached(json_t **cache, uint64_t address, json_t *(*lookup)(uint64_t)) {
    *cache = *cache ?: json_object();
    AUTO_FREE char *key = format_string("%" PRIx64, address);
    if (!json_object_get(*cache, key))
        json_object_set_new(*cache, key, lookup(address));
    return json_object_get(*cache, key);
}

static json_t *resolve_variable(uint64_t address) {
    GElf_Off offset;
    const char *symbol = find_symbol(module_find(address), address, &offset);
    if (!symbol)
        return json_sprintf("0x%" PRIx64, address);
    AUTO_FREE char *name = demangle_symbol(symbol);
    return offset ? json_sprintf("%s+%" PRIu64, name, offset) : json_string(name);
}

const char *lookup_variable(uint64_t address) {
    static json_t *cache;
    return json_string_value(lookup_cached(&cache, address, resolve_variable));
}

struct source_line {
    const char *file; /* nullptr if unknown */
    int number;
};

static void add_frame(json_t *frames, uint64_t address, const char *symbol,
                      struct source_line line) {
    Dwfl_Module *module = module_find(address);
    GElf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    const char *path =
        dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    AUTO_FREE char *module_name = escape_string(path ? basename(path) : "?", PATH_MAX);
    AUTO_FREE char *function = symbol ? demangle_symbol(symbol) : nullptr;
    AUTO_FREE char *file = line.file ? escape_string(line.file, PATH_MAX) : nullptr;
    AUTO_FREE char *location = file ? format_string("%s:%d", file, line.number)
                                    : format_string("%s+0x%" PRIx64, module_name, address - bias);
    json_array_append_new(frames, json_pack("{ss? ss ss}", "function", function, "location",
                                            location, "module", module_name));
}

static const char *get_function_name(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute))
               ?: dwarf_diename(function);
}

static struct source_line get_call_site(Dwarf_Die *inlined, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) ||
        dwarf_getsrcfiles(unit, &files, nullptr))
        return (struct source_line){nullptr, 0};
    return (struct source_line){dwarf_filesrc(files, file, nullptr, nullptr), (int)number};
}

/* Returns the call site of the outermost inlined function, or `line` if there is none. */
static struct source_line add_inlined_frames(json_t *frames, uint64_t address,
                                             struct source_line line) {
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = dwfl_module_addrdie(module_find(address), address, &bias);
    Dwarf_Die *innermost = nullptr;
    Dwarf_Die *scopes = nullptr;
    int count = dwarf_getscopes(unit, address - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        add_frame(frames, address, get_function_name(&scopes[i]), line);
        line = get_call_site(&scopes[i], unit);
    }
    free(innermost);
    free(scopes);
    return line;
}

static json_t *resolve_frames(uint64_t address) {
    json_t *frames = json_array();
    Dwfl_Module *module = module_find(address);
    struct source_line line = {nullptr, 0};
    line.file = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line.number, nullptr,
                              nullptr, nullptr);
    if (line.file)
        line = add_inlined_frames(frames, address, line);
    add_frame(frames, address, find_symbol(module, address, &(GElf_Off){}), line);
    return frames;
}

json_t *lookup_frames(uint64_t address) {
    static json_t *cache;
    return lookup_cached(&cache, address, resolve_frames);
}
