/* unwind_registers.h: a thread's registers, in the form that an unwinder starts from. */
#pragma once

#include "runtime/asm/signal_context.h"

#include <sys/user.h>

/* The registers that unwinding needs, by their DWARF numbers. */
enum {
    DWARF_RBX = 3,
    DWARF_RBP = 6,
    DWARF_RSP,
    DWARF_R12 = 12,
    DWARF_R13,
    DWARF_R14,
    DWARF_R15,
    DWARF_RIP,
    DWARF_REGISTERS
};

/*
 * The inspector sees only files, and a stub is in none. So it gets the site in libc instead. This
 * returns the address of the word that holds the site, or zero if `address` is in no stub.
 */
static inline uintptr_t locate_stub_origin(uintptr_t stubs_address, uintptr_t address) {
    uintptr_t offset = address - stubs_address;
    return offset < sizeof stubs ? address - offset % STUB_SIZE + STUB_ORIGIN : 0;
}

static inline void unwind_registers_from_call(uint64_t to[DWARF_REGISTERS],
                                              const struct registers *saved) {
    to[DWARF_RBX] = saved->rbx;
    to[DWARF_RBP] = saved->rbp;
    to[DWARF_RSP] = saved->stack_pointer;
    to[DWARF_R12] = saved->r12;
    to[DWARF_R13] = saved->r13;
    to[DWARF_R14] = saved->r14;
    to[DWARF_R15] = saved->r15;
    to[DWARF_RIP] = saved->instruction_pointer;
}

static inline void unwind_registers_from_context(uint64_t to[DWARF_REGISTERS],
                                                 const struct context *context) {
    static const uint8_t dwarf_order[DWARF_RIP] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < DWARF_RIP; i++)
        to[i] = context->machine.gregs[dwarf_order[i]];
    to[DWARF_RIP] = context_get_instruction_pointer(context);
}

/* From a kernel thread's registers in a core file. */
static inline void unwind_registers_from_task(uint64_t to[DWARF_REGISTERS],
                                              const struct user_regs_struct *task) {
    const uint64_t registers[DWARF_REGISTERS] = {
        task->rax, task->rdx, task->rcx, task->rbx, task->rsi, task->rdi,
        task->rbp, task->rsp, task->r8,  task->r9,  task->r10, task->r11,
        task->r12, task->r13, task->r14, task->r15, task->rip};
    __builtin_memcpy(to, registers, sizeof registers);
}
