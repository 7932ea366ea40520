/*
 * loader.c: keeps RTLD_DEEPBIND, dlsym and dlvsym from bypassing the hooks that results depend on.
 *
 * Those find libc's own symbols. But a program's first use of any of them is an ordinary call, and
 * so comes here, where libc's symbol table is changed to name the hooks. No code is modified, so
 * this also works where libc cannot be patched, and it costs other programs nothing.
 *
 * The loader's behaviour depends on its caller's address, so each hook ends in a tail call.
 */
#include "preload/compatibility.h"
#include "preload/hooks/next.h"
#include "preload/hooks/symbol_lookup.h"
#include "runtime/base/lock.h"
#include "runtime/base/text.h"
#include "runtime/fallback/transition.h"

#define VERSIONED_SYMBOL(field, name, version) {#name, version},
#define SYMBOL(name) {#name, ""},
/* Arrays, because each pointer would cost a relocation at load. */
static const struct required_hook {
    char name[32], version[16];
} required_hooks[] = {REQUIRED_HOOKS(SYMBOL, VERSIONED_SYMBOL)};

static void redirect_libc_symbols(void) {
    constexpr int FINISHED = -1;
    static int writer_pid; /* a pid, so that a forked child does not wait for its parent's thread */
    for (unsigned rounds = 0;; spin_once(&rounds)) {
        int seen = load_acquire(&writer_pid);
        if (seen == FINISHED)
            return;
        int pid = (int)kernel(getpid);
        if (seen != pid && compare_exchange(&writer_pid, seen, pid))
            break;
    }
    next_resolve();
    for (size_t i = 0; i < ARRAY_LENGTH(required_hooks); i++) {
        const struct required_hook *hook = &required_hooks[i];
        symbol_redirect_from_libc(hook->name, *hook->version ? hook->version : nullptr);
    }
    store_release(&writer_pid, FINISHED);
}

/* A lookup natively makes no system call, and after a fallback a seccomp filter may forbid ours. */
static void prepare_lookup(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(required_hooks) && !fallback_reason; i++)
        if (string_equals(name, required_hooks[i].name))
            redirect_libc_symbols();
}

HOOK void *dlopen(const char *path, int flags) {
    if (flags & RTLD_DEEPBIND)
        redirect_libc_symbols();
    [[gnu::musttail]] return NEXT(dlopen)(path, flags);
}

HOOK void *dlmopen(Lmid_t namespace, const char *path, int flags) {
    if (namespace != LM_ID_BASE)
        store_relaxed(&program_uses_namespaces, true);
    else if (flags & RTLD_DEEPBIND)
        redirect_libc_symbols();
    [[gnu::musttail]] return NEXT(dlmopen)(namespace, path, flags);
}

HOOK void *dlsym(void *handle, const char *name) {
    if (handle != RTLD_DEFAULT)
        prepare_lookup(name);
    [[gnu::musttail]] return NEXT(dlsym)(handle, name);
}

HOOK void *dlvsym(void *handle, const char *name, const char *version) {
    prepare_lookup(name);
    [[gnu::musttail]] return NEXT(dlvsym)(handle, name, version);
}
