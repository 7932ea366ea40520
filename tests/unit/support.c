#include "tests/unit/support.h"

#include "preload/patch/decoder.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t random_below(uint64_t limit) {
    static uint64_t state = 20250101;
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    return (bits ^ bits >> 27) % limit;
}

static int real_stderr;

void capture_stderr(void) {
    int file = memfd_create("stderr", 0);
    real_stderr = dup(2);
    dup2(file, 2);
    close(file);
}

const char *get_captured_stderr(void) {
    static char text[8192];
    ssize_t length = pread(2, text, sizeof text - 1, 0);
    text[MAX(length, 0)] = 0;
    dup2(real_stderr, 2);
    close(real_stderr);
    return text;
}

bool is_one_message(const char *text) {
    const char *end = text;
    while (*end >= ' ' && *end <= '~')
        end++;
    return !strncmp(text, "vtshim: ", strlen("vtshim: ")) && !strcmp(end, "\n");
}

static bool ranges_overlap(const uint8_t *a, size_t a_length, const uint8_t *b, size_t b_length) {
    return a && b && a < b + b_length && b < a + a_length;
}

/* Whether the site's jumps cover any of these bytes. */
static bool overwrites(const struct site *site, const uint8_t *bytes, size_t length) {
    return ranges_overlap(site->first, site->trampoline ? SHORT_JUMP : LONG_JUMP, bytes, length) ||
           ranges_overlap(site->trampoline, LONG_JUMP, bytes, length);
}

static const char *find_site_error(const struct site *site, const uint8_t *start,
                                   const uint8_t *end) {
    if (site->first < start || site->syscall + 2 > end || memcmp(site->syscall, "\x0f\x05", 2) != 0)
        return "it leads to no syscall in the code";
    if (site->syscall - site->first > MAX_MOVED_BYTES)
        return "it moves too much";
    if (decoder_measure(site->first, end - site->first) <
        (site->trampoline ? SHORT_JUMP : LONG_JUMP))
        return "its jump covers more than one instruction";
    const uint8_t *code = site->first;
    while (code < site->syscall)
        code += decoder_measure(code, end - code) ?: MAX_MOVED_BYTES + 1;
    if (code != site->syscall)
        return "it moves part of an instruction";
    if (!site->trampoline)
        return nullptr;
    ptrdiff_t distance = site->trampoline - (site->first + SHORT_JUMP);
    bool inside = site->trampoline >= start && site->trampoline + LONG_JUMP <= end;
    return inside && distance == (int8_t)distance ? nullptr : "its trampoline is out of reach";
}

const char *find_plan_error(const struct site *sites, size_t count, const uint8_t *start,
                            const uint8_t *end) {
    for (const struct site *site = sites; site < sites + count; site++) {
        const char *error = find_site_error(site, start, end);
        if (error)
            return error;
        for (const struct site *other = sites; other < sites + count; other++)
            if (other != site && (overwrites(other, site->first, site->syscall + 2 - site->first) ||
                                  overwrites(other, site->trampoline, LONG_JUMP)))
                return "two sites use the same bytes";
    }
    return nullptr;
}
