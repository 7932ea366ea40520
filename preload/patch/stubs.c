#include "preload/patch/stubs.h"

#include "runtime/base/kernel.h"

#include <string.h>
#include <sys/mman.h>

bool set_protection(struct range range, int access) {
    uintptr_t start = round_down(range.start, PAGE);
    return !kernel(mprotect, start, range.end - start, PROT_READ | access);
}

bool is_within_reach(struct range a, struct range b) {
    return MAX(a.end, b.end) - MIN(a.start, b.start) < INT32_MAX / 2;
}

void write_jump(uint8_t *at, int length, const void *target) {
    typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));
    uint64_t distance = (const uint8_t *)target - (at + length);
    uint64_t instruction = distance << 8 | (length == SHORT_JUMP ? 0xeb : 0xe9);
    /* The word that is stored ends with the jump, unless it would then start in an earlier line. */
    uintptr_t line = round_down((uintptr_t)at, CACHE_LINE);
    uintptr_t start = MAX((uintptr_t)at + length - sizeof(uint64_t), line);
    volatile unaligned_word *word = (unaligned_word *)start;
    int shift = 8 * (int)((uintptr_t)at - start);
    uint64_t mask = ((1UL << 8 * length) - 1) << shift;
    *word = (*word & ~mask) | (instruction << shift & mask);
}

void write_stub(uint8_t *stub, const struct site *site, const void *entry) {
    static const uint8_t lea_rcx[] = {0x48, 0x8d, 0x0d};
    constexpr int LEA_LENGTH = sizeof lea_rcx + sizeof(int32_t);
    static_assert(MAX_MOVED_BYTES + LEA_LENGTH + LONG_JUMP <= STUB_ORIGIN, "stubs are too small");
    uint8_t *lea = stub + site_copy_instructions(site, stub);
    int32_t distance = (int32_t)(site->syscall + SYSCALL_LENGTH - (lea + LEA_LENGTH));
    memcpy(mempcpy(lea, lea_rcx, sizeof lea_rcx), &distance, sizeof distance);
    write_jump(lea + LEA_LENGTH, LONG_JUMP, entry);
    memcpy(stub + STUB_ORIGIN, &site->first, sizeof site->first);
}

void redirect_site(const struct site *site, const uint8_t *stub) {
    write_jump(site->trampoline ?: site->first, LONG_JUMP, stub);
    if (site->trampoline)
        write_jump(site->first, SHORT_JUMP, site->trampoline);
}
