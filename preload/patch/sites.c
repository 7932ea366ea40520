#include "preload/patch/sites.h"

#include "runtime/base/common.h"

#include <emmintrin.h>
#include <string.h>

constexpr int REACH = 127;
constexpr int MAX_TRAMPOLINES = 64;
constexpr int MAX_RUN_LENGTH = 8;

struct trampoline {
    uint8_t *start, *end;
};

/* What has been decoded so far. */
struct scan {
    uint8_t *run[MAX_RUN_LENGTH]; /* the movable instructions that lead up to here, latest first */
    size_t run_length;
    uint64_t relative; /* as in struct site */
    struct trampoline trampolines[MAX_TRAMPOLINES];
    size_t trampoline_count;
    bool unreachable; /* nothing falls through to here */
};

static uint8_t *find_opcode_bytes(uint8_t *from, const uint8_t *end) {
    /* memmem takes milliseconds over libc, for so short a needle. */
    for (; end - from > 16; from += 16) {
        __m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((__m128i *)from), _mm_set1_epi8(0x0f));
        __m128i second =
            _mm_cmpeq_epi8(_mm_loadu_si128((__m128i *)(from + 1)), _mm_set1_epi8(0x05));
        int matches = _mm_movemask_epi8(_mm_and_si128(first, second));
        if (matches)
            return from + __builtin_ctz(matches);
    }
    return from < end ? memmem(from, end - from, "\x0f\x05", 2) : nullptr;
}

/* With a zero behind them, the two bytes are the low half of some displacement. */
uint8_t *sites_find_candidate(uint8_t *from, const uint8_t *end) {
    while ((from = find_opcode_bytes(from, end)) && from + 2 < end && !from[2])
        from++;
    return from;
}

static bool is_one_of(int opcode, const char *opcodes) { return opcode && strchr(opcodes, opcode); }

/*
 * Loads and simple arithmetic can be repeated elsewhere, unless they change %rsp or %rbp, on which
 * the function's CFI rests. Sets *displacement if there is one from %rip.
 */
static bool is_movable(uint8_t *code, uint8_t **displacement) {
    constexpr int REX_B = 1;
    constexpr int REX_R = 4;
    constexpr int RSP = 4;
    constexpr int RBP = 5;
    int rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    int opcode = *code++;
    if ((opcode & 0xf8) == 0xb8) /* mov $immediate, %register */
        return rex & REX_B || ((opcode & 7) != RSP && (opcode & 7) != RBP);
    bool to_register = is_one_of(opcode, "\x03\x0b\x23\x2b\x33\x3b\x63\x8b\x8d");
    bool to_operand = is_one_of(opcode, "\x01\x09\x21\x29\x31\x39\x80\x81\x83\x85\x89\xc1\xc6\xc7");
    if (opcode == 0x0f &&
        ((*code & 0xf0) == 0x40 || (*code & 0xf6) == 0xb6)) { /* cmov, movzx, movsx */
        to_register = true;
        code++;
    }
    if ((!to_register && !to_operand) ||
        ((opcode & 0xfe) == 0xc6 && *code == 0xf8)) /* not xbegin */
        return false;
    int mode = *code >> 6, reg = *code >> 3 & 7, operand = *code & 7;
    if (mode == 0 && operand == RBP)
        *displacement = code + 1;
    if (to_register)
        return rex & REX_R || (reg != RSP && reg != RBP);
    return mode != 3 || rex & REX_B || (operand != RSP && operand != RBP);
}

bool is_padding(const uint8_t *code) {
    while (*code == 0x66 || *code == 0x2e)
        code++;
    return *code == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

static bool ends_flow(const uint8_t *code) {
    return *code == 0xc3 || *code == 0xe9 || *code == 0xeb;
}

/*
 * The entry keeps only the xmm registers for a site, which is not enough beside AVX. A debugger's
 * breakpoint hides an instruction's length, and C needs the direction flag clear.
 */
static bool rules_out_function(const uint8_t *code) {
    return *code == 0xc4 || *code == 0xc5 || *code == 0x62 || *code == 0xcc || *code == 0xfd;
}

/* Unwinders know the signal restorer by its bytes. */
bool is_restorer(const uint8_t *first, const uint8_t *syscall) {
    return syscall - first == 7 && !memcmp(first, "\x48\xc7\xc0\x0f\0\0\0", 7);
}

/* A call with only padding after it, to the end of the function, never returns. */
static bool is_last_call(const uint8_t *code, const uint8_t *end, instruction_measurer *measure) {
    if (*code != 0xe8)
        return false;
    code += LONG_JUMP;
    for (size_t length; code < end && (length = measure(code, end - code)) && is_padding(code);)
        code += length;
    return code == end;
}

const void *sites_fatal_function;

static bool is_fatal_call(const uint8_t *code, size_t length) {
    int32_t distance;
    if (*code != 0xe8 || length != LONG_JUMP)
        return false;
    memcpy(&distance, code + 1, sizeof distance);
    return (uintptr_t)code + length + distance == (uintptr_t)sites_fatal_function;
}

static void note_instruction(struct scan *scan, uint8_t *code, size_t length) {
    struct trampoline *last =
        scan->trampoline_count ? &scan->trampolines[scan->trampoline_count - 1] : nullptr;
    /* A one-byte nop may be a probe point or a label's statement, which a branch can reach. */
    if (scan->unreachable && is_padding(code) && length > 1) {
        if (last && last->end == code)
            last->end += length;
        else if (scan->trampoline_count < MAX_TRAMPOLINES)
            scan->trampolines[scan->trampoline_count++] = (struct trampoline){code, code + length};
    } else {
        scan->unreachable = ends_flow(code);
    }
    uint8_t *displacement = nullptr;
    if (is_padding(code) ? !scan->unreachable : is_movable(code, &displacement)) {
        scan->relative <<= length;
        if (displacement && displacement < code + length)
            scan->relative |= 1UL << (code + length - displacement);
        memmove(scan->run + 1, scan->run, (MAX_RUN_LENGTH - 1) * sizeof *scan->run);
        scan->run[0] = code;
        scan->run_length = MIN(scan->run_length + 1, MAX_RUN_LENGTH);
    } else {
        scan->run_length = 0;
    }
}

/* The nearest instruction in the run that has room for a long jump, or nullptr. */
static uint8_t *find_long_instruction(const struct scan *scan, const uint8_t *syscall) {
    const uint8_t *end = syscall;
    for (size_t i = 0; i < scan->run_length && syscall - scan->run[i] <= MAX_MOVED_BYTES; i++) {
        if (end - scan->run[i] >= LONG_JUMP)
            return scan->run[i];
        end = scan->run[i];
    }
    return nullptr;
}

static uint8_t *take_trampoline(struct scan *scan, const uint8_t *jump) {
    for (struct trampoline *trampoline = scan->trampolines;
         trampoline < scan->trampolines + scan->trampoline_count; trampoline++) {
        ptrdiff_t distance = trampoline->start - (jump + SHORT_JUMP);
        if (trampoline->end - trampoline->start >= LONG_JUMP && distance >= -REACH &&
            distance <= REACH) {
            trampoline->start += LONG_JUMP;
            return trampoline->start - LONG_JUMP;
        }
    }
    return nullptr;
}

/*
 * Until the trampolines are known, `first` is the last instruction and `trampoline` the fallback
 * further back. The last is better, because fewer branches can skip it.
 */
static size_t assign_trampolines(struct scan *scan, struct site *sites, size_t count) {
    uint8_t *long_instructions[count + 1];
    for (size_t i = 0; i < count; i++) {
        long_instructions[i] = sites[i].trampoline;
        sites[i].trampoline =
            long_instructions[i]
                ? nullptr
                : take_trampoline(scan, sites[i].first); /* first those with no alternative */
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct site site = sites[i];
        if (long_instructions[i] && long_instructions[i] != site.first)
            site.trampoline = take_trampoline(scan, site.first);
        site.first = site.trampoline ? site.first : long_instructions[i];
        if (site.first)
            sites[kept++] = site;
    }
    return kept;
}

static uint8_t *find_last_candidate(uint8_t *start, const uint8_t *end) {
    uint8_t *last = start;
    for (uint8_t *at = start; (at = sites_find_candidate(at, end)); at++)
        last = at;
    return last;
}

size_t sites_plan(uint8_t *start, uint8_t *end, instruction_measurer *measure, struct site *sites,
                  size_t capacity) {
    struct scan scan;
    scan.run_length = scan.trampoline_count = scan.relative = 0;
    scan.unreachable = false;
    size_t count = 0;
    bool needs_trampolines = false;
    uint8_t *last = find_last_candidate(start, end);
    for (uint8_t *code = start; code < end && code <= last + (needs_trampolines ? REACH : 0);) {
        size_t length = measure(code, end - code);
        if (!length || rules_out_function(code))
            return 0;
        if (length == 2 && code[0] == 0x0f && code[1] == 0x05 && scan.run_length &&
            code - scan.run[0] >= SHORT_JUMP && count < capacity &&
            !is_restorer(scan.run[0], code)) {
            sites[count] =
                (struct site){scan.run[0], code, find_long_instruction(&scan, code), scan.relative};
            needs_trampolines |= sites[count].trampoline != sites[count].first;
            count++;
        }
        note_instruction(&scan, code, length);
        scan.unreachable |= is_fatal_call(code, length) || is_last_call(code, end, measure);
        code += length;
    }
    return assign_trampolines(&scan, sites, count);
}

bool site_has_dead_flags(const struct site *site, const uint8_t *end,
                         instruction_measurer *measure) {
    const uint8_t *code = site->syscall + SHORT_JUMP;
    for (size_t length; code < end && (length = measure(code, end - code)); code += length) {
        const uint8_t *opcode = code + ((*code & 0xf0) == 0x40);
        int operation = length > 1 ? opcode[1] >> 3 & 7 : 0;
        /* A call, a return, or arithmetic that sets them all and takes no carry. */
        if (is_one_of(
                *opcode,
                "\xc3\xe8\x01\x03\x05\x09\x0b\x21\x23\x25\x29\x2b\x2d\x31\x33\x39\x3b\x3d\x85") ||
            (is_one_of(*opcode, "\x81\x83") && operation != 2 && operation != 3) ||
            (*opcode == 0xf7 && operation == 3))
            return true;
        bool is_move = is_one_of(*opcode, "\x63\x89\x8b\x8d\xc7\xc9") || (*opcode & 0xf8) == 0xb8 ||
                       (*opcode & 0xf8) == 0x58;
        if (!is_move && !is_padding(code))
            return false;
    }
    return false;
}

/* The target of a direct jump, or nullptr. `next` is the following instruction. */
static const uint8_t *get_jump_target(const uint8_t *opcode, const uint8_t *next) {
    if ((*opcode & 0xf0) == 0x70 || (*opcode & 0xfc) == 0xe0 || *opcode == 0xeb)
        return next + (int8_t)next[-1];
    if (*opcode != 0xe9 && (*opcode != 0x0f || (opcode[1] & 0xf0) != 0x80))
        return nullptr;
    int32_t distance;
    memcpy(&distance, next - sizeof distance, sizeof distance);
    return next + distance;
}

bool function_may_jump_to_padding(const uint8_t *start, const uint8_t *end,
                                  instruction_measurer *measure) {
    const uint8_t *code = start;
    for (size_t length; code < end && (length = measure(code, end - code)); code += length) {
        const uint8_t *opcode = code;
        while (is_one_of(*opcode, "\x2e\x3e\x67\xf2") || (*opcode & 0xf0) == 0x40)
            opcode++;
        const uint8_t *target = get_jump_target(opcode, code + length);
        bool is_indirect_jump = *opcode == 0xff && (opcode[1] >> 3 & 7) == 4;
        if (is_indirect_jump || (target >= start && target < end && is_padding(target)))
            return true;
    }
    return code < end;
}

size_t site_copy_instructions(const struct site *site, uint8_t *to) {
    size_t length = site->syscall - site->first;
    memcpy(to, site->first, length);
    for (size_t back = sizeof(int32_t); back <= length; back++) {
        int32_t displacement;
        if (!(site->relative >> back & 1))
            continue;
        memcpy(&displacement, to + length - back, sizeof displacement);
        displacement += (int32_t)(site->first - to);
        memcpy(to + length - back, &displacement, sizeof displacement);
    }
    return length;
}
