#include "preload/patch/libc.h"

#include "preload/patch/cancellation.h"
#include "preload/patch/decoder.h"
#include "preload/patch/stubs.h"
#include "preload/patch/trapped.h"
#include "preload/patch/unwind_index.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

/* Decoding all of libc would take 45 ms, so only functions with the right two bytes are. */
static size_t plan_sites(struct object libc, struct site *sites) {
    const struct unwind_index *index = libc.unwind_index;
    uint8_t *base = (uint8_t *)index;
    uint8_t *text_end = (uint8_t *)libc.text.end;
    uint8_t *candidate = sites_find_candidate((uint8_t *)libc.text.start, text_end);
    size_t count = 0;
    for (uint32_t i = 0; i < index->count && candidate; i++) {
        uint8_t *end = i + 1 < index->count ? base + index->functions[i + 1].start : text_end;
        if (candidate >= end)
            continue;
        uint8_t *start = base + index->functions[i].start;
        size_t planned = sites_plan(start, end, decoder_measure, sites + count, STUB_COUNT - count);
        if (planned)
            cancellation_note_site(&sites[count], start);
        count += planned;
        candidate = sites_find_candidate(end, text_end);
    }
    return count;
}

/*
 * A tracer that detaches may discard the SIGSYS of a handler's return. The padding behind libc's
 * restorer then makes the call again.
 */
static uint8_t *find_restorer_end(struct range text) {
    uint8_t *end = (uint8_t *)text.end;
    for (uint8_t *at = (uint8_t *)text.start + RESTORER_LENGTH;
         (at = sites_find_candidate(at, end)); at++)
        if (is_restorer(at + SYSCALL_LENGTH - RESTORER_LENGTH, at))
            return is_padding(at + SYSCALL_LENGTH) ? at + SYSCALL_LENGTH : nullptr;
    return nullptr;
}

bool patch_libc(struct object libc) {
    static struct site sites[STUB_COUNT];

    struct range stub_range = {(uintptr_t)stubs, (uintptr_t)(stubs + STUB_COUNT)};
    /* Before `environ` is set, dlopen would start libc too early, and it would stay unset. */
    if (!environ || !has_standard_encoding(libc.unwind_index) ||
        !is_within_reach(libc.text, platform.own_image) || !decoder_open())
        return false;
    sites_fatal_function = dlsym(RTLD_NEXT, "__libc_fatal"); /* many a futex loop ends in it */
    dlerror();
    size_t count = plan_sites(libc, sites);
    uint8_t *restorer_end = find_restorer_end(libc.text);

    /* The stubs go first, and show whether changed code may run at all. */
    if (!count || !set_protection(stub_range, PROT_WRITE))
        return false;
    for (size_t i = 0; i < count; i++)
        write_stub(stubs[i], &sites[i], syscall_entry_from_site);
    platform.on_fallback = cancellation_restore_site;
    if (!set_protection(stub_range, PROT_EXEC) || !set_protection(libc.text, PROT_WRITE))
        return false;
    for (size_t i = 0; i < count; i++) /* nothing in here may call libc */
        redirect_site(&sites[i], stubs[i]);
    if (restorer_end)
        write_jump(restorer_end, SHORT_JUMP, restorer_end - RESTORER_LENGTH);
    set_protection(libc.text, PROT_EXEC);
    patch_sites_as_they_trap();
    return true;
}
