// A dlerror string is pending when vtshim first looks up the functions behind its hooks, and the
// allocator that would free the string calls a hook. AddressSanitizer starts a program this way.
#include "harness.h"

#include <dlfcn.h>

void __libc_free(void *block);

void free(void *block) {
    static bool is_freeing;
    if (is_freeing)
        abort();
    is_freeing = true;
    clock_gettime(CLOCK_MONOTONIC, &(struct timespec){});
    __libc_free(block);
    is_freeing = false;
}

static void fail_lookup() { CHECK(!dlsym(RTLD_DEFAULT, "undefined_symbol")); }

// Runs before every library's constructors.
[[gnu::section(".preinit_array"), gnu::used]] static void (*preinit_entry)() = fail_lookup;

int main() {
    const char *message = dlerror();
    CHECK(message && strstr(message, "undefined_symbol"));
}
