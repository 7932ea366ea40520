#include "preload/patch/cancellation.h"

#include "preload/patch/stubs.h"
#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/process/proc_file.h"

#include <string.h>
#include <sys/mman.h>

/* `state` is the thread's cancellation word. The result is the kernel's. */
typedef long cancellable_call(const int *state, long number, long a, long b, long c, long d, long e,
                              long f);

static struct {
    uint8_t *function;
    uint8_t *first;
    uint8_t original[LONG_JUMP];
} cancellable;

void cancellation_note_site(const struct site *site, uint8_t *function) {
    constexpr int SET_UP_LENGTH = 40;
    static const uint8_t number_from_second_argument[] = {0x48, 0x89, 0xf0, 0x48, 0x89, 0xd7};
    if (!memmem(site->syscall - SET_UP_LENGTH, SET_UP_LENGTH, number_from_second_argument,
                sizeof number_from_second_argument))
        return;
    cancellable.function = function;
    cancellable.first = site->first;
    memcpy(cancellable.original, site->first, LONG_JUMP);
}

/* An open may block, so it reaches the runtime only if the kernel has not found its path. */
static long wrap_cancellable_call(const int *state, long number, long a, long b, long c, long d,
                                  long e, long f) {
    constexpr int CANCELED = 8;
    bool is_close = number == SYS_close && !(*state & CANCELED);
    long result =
        is_close ? 0 : ((cancellable_call *)cancellable.function)(state, number, a, b, c, d, e, f);
    if (is_close || (number == SYS_openat && result == -ENOENT))
        return trampoline_syscall((long[7]){number, a, b, c, d, e, f});
    if (number == SYS_openat && result >= 0)
        proc_note_opened_path((int)result, (const char *)b);
    return result;
}

/* The program may have forbidden it since we patched. */
static bool may_change_code(void) {
    long page = kernel(mmap, 0, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool may = !is_error(page) && set_protection((struct range){page, page + PAGE}, PROT_EXEC);
    kernel(munmap, page, PAGE);
    return may;
}

/* Only these pages stop being executable, since a child of vfork may be running in others. */
static void overwrite_code(uint8_t *at, const void *bytes, size_t size) {
    struct range range = {(uintptr_t)at, (uintptr_t)at + size};
    if (!set_protection(range, PROT_WRITE))
        return;
    for (size_t i = 0; i < size; i++) /* nothing in here may call libc */
        ((volatile uint8_t *)at)[i] = ((const uint8_t *)bytes)[i];
    set_protection(range, PROT_EXEC);
}

/* Five bytes that encode a call to exactly this function are taken to be one. */
static void redirect_callers(struct range text) {
    constexpr uint8_t CALL = 0xe8;
    for (uint8_t *next = (uint8_t *)text.start + LONG_JUMP; next <= (uint8_t *)text.end; next++) {
        int32_t displacement;
        uint8_t *operand = next - sizeof displacement;
        __builtin_memcpy(&displacement, operand, sizeof displacement);
        if (next[-LONG_JUMP] != CALL || next + displacement != cancellable.function)
            continue;
        displacement = (int32_t)((uint8_t *)wrap_cancellable_call - next);
        overwrite_code(operand, &displacement, sizeof displacement);
    }
}

void cancellation_restore_site(void) {
    if (!cancellable.first || !may_change_code())
        return;
    overwrite_code(cancellable.first, cancellable.original, LONG_JUMP);
    redirect_callers(platform.libc_text);
}
