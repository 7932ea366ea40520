/*
 * symbol_lookup.h: reads and changes the dynamic symbol tables of this library and those after it.
 *
 * dlsym discards the program's pending dlerror string, and frees it with the program's allocator.
 * Allocators and sanitizers call hooks while they initialize, so nothing here calls libc.
 *
 * A null `version` means the default one.
 */
#pragma once

/* As dlvsym(RTLD_NEXT), but a definition without a version matches too, as it does a relocation. */
void *symbol_find_next(const char *name, const char *version);

/* Whether that definition is libc's, so that no other library interposes it. */
bool symbol_is_next_in_libc(const char *name, const char *version);

/*
 * If so, makes libc's symbol resolve to this library's definition from now on, along with its
 * other versions at the same address. Only one thread at a time may call this.
 */
void symbol_redirect_from_libc(const char *name, const char *version);

/* The calling thread's instance of a thread-local variable that libc exports, or nullptr. */
void *symbol_find_libc_tls(const char *name);
