/*
 * sites.h: plans how each `syscall` in a function can be redirected.
 *
 * Exactly one whole instruction before the `syscall` is overwritten, with a jump to a stub that
 * repeats the instructions from there on. Everything else stays. So no branch can land inside our
 * jump, and one that skips it just reaches the `syscall`, and the trap.
 *
 *      mov $39, %eax   ->   jmp stub            stub: mov $39, %eax
 *      syscall              syscall                   lea resume, %rcx
 *    resume:              resume:                     jmp syscall_entry_from_site
 *
 * An instruction too short for that jump gets a short one, to nearby padding that holds the long.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr int LONG_JUMP = 5;
constexpr int SHORT_JUMP = 2;
constexpr int MAX_MOVED_BYTES = 40;
constexpr int RESTORER_LENGTH = 9;

struct site {
    uint8_t *first;      /* the instruction to overwrite */
    uint8_t *syscall;    /* the stub repeats [first, syscall) */
    uint8_t *trampoline; /* padding for the long jump, or nullptr if it fits at `first` */
    uint64_t relative;   /* bit n: a displacement from %rip starts n bytes before the `syscall` */
};

/* The length of the instruction, or 0 if it cannot be decoded. */
typedef size_t instruction_measurer(const uint8_t *code, size_t available);

/* A function that never returns, so that padding after a call to it is free. May be nullptr. */
extern const void *sites_fatal_function;

/* Plans at most `capacity` sites in a function, whose `end` may include padding. Returns how many.
 */
size_t sites_plan(uint8_t *start, uint8_t *end, instruction_measurer *measure, struct site *sites,
                  size_t capacity);

/* Whether the code after the site surely does not read the flags that its call preserves. */
bool site_has_dead_flags(const struct site *site, const uint8_t *end,
                         instruction_measurer *measure);

/* Whether padding that follows a jump or a return may still run, and so can hold no trampoline. */
bool function_may_jump_to_padding(const uint8_t *start, const uint8_t *end,
                                  instruction_measurer *measure);

bool is_padding(const uint8_t *code);
bool is_restorer(const uint8_t *first, const uint8_t *syscall);

/* Copies what the stub repeats, to where it will run. Returns the length. */
size_t site_copy_instructions(const struct site *site, uint8_t *to);

/* The next two bytes that look like a `syscall`, or nullptr. */
uint8_t *sites_find_candidate(uint8_t *from, const uint8_t *end);
