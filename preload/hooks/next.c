#include "preload/hooks/next.h"

#include "preload/hooks/symbol_lookup.h"
#include "preload/startup.h"

struct next_functions next_functions;

void next_resolve(void) {
    struct next_functions found = {.io_is_in_libc = true};
#define RESOLVE_VERSION(field, name, version) found.field = symbol_find_next(#name, version);
#define RESOLVE(name) RESOLVE_VERSION(name, name, nullptr)
#define CHECK(name) found.io_is_in_libc &= symbol_is_next_in_libc(#name, nullptr);
    if (next_functions.syscall)
        return;
    IO_HOOKS(RESOLVE)
    IO_HOOKS(CHECK)
    OTHER_HOOKS(RESOLVE)
    REQUIRED_HOOKS(RESOLVE, RESOLVE_VERSION)
    next_functions = found;
}

__attribute__((constructor)) static void initialize_library(void) {
    shim_load();
    next_resolve();
}
