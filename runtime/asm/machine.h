/* machine.h: x86-64, as C sees it. */
#pragma once

#include "runtime/asm/layout.h"

#include <cpuid.h>
#include <stdint.h>

/* All of it is in this library, so the compiler need not go through the GOT. */
#pragma GCC visibility push(hidden)

enum { PAGE = 4096, CACHE_LINE = 64 }; /* the aligned attribute takes no constexpr */
constexpr int FEATURE_TILE_DATA = 18;  /* AMX's part of the extended state */

/* The program's registers at a system call, as the system call entry saved them. */
struct registers {
    union {
        long number, result;
    };
    long arguments[6];
    long rbx, rbp, r12, r13, r14, r15;
    uint32_t
        flags; /* zero if the call came from a site, whose only live vectors are the xmm ones */
    bool in_runtime; /* the rest is valid, and no handler of the program's may run */
    uintptr_t instruction_pointer, stack_pointer;
};
CHECK_OFFSET(struct registers, number, REGISTERS_RAX);
CHECK_OFFSET(struct registers, arguments, REGISTERS_ARGUMENTS);
CHECK_OFFSET(struct registers, rbx, REGISTERS_RBX);
CHECK_OFFSET(struct registers, rbp, REGISTERS_RBP);
CHECK_OFFSET(struct registers, r15, REGISTERS_R15);
CHECK_OFFSET(struct registers, in_runtime, REGISTERS_IN_RUNTIME);
CHECK_OFFSET(struct registers, flags, REGISTERS_FLAGS);
CHECK_OFFSET(struct registers, instruction_pointer, REGISTERS_RIP);
CHECK_OFFSET(struct registers, stack_pointer, REGISTERS_RSP);
static_assert(sizeof(struct registers) == REGISTERS_SIZE, "assembly reserves another size");

/* Makes the thread execute its `syscall` instruction again. */
static inline void registers_rewind_call(struct registers *registers) {
    registers->instruction_pointer -= SYSCALL_LENGTH;
}

/* Makes the thread call `function`, which must not return. */
static inline void registers_divert_to(struct registers *registers, void (*function)(void)) {
    registers->instruction_pointer = (uintptr_t)function;
    registers->stack_pointer = ((registers->stack_pointer - RED_ZONE) & -16UL) - sizeof(uintptr_t);
}

/* Whether every vector register may be live, as after a trap, and not only the xmm ones. */
static inline bool registers_have_live_vectors(const struct registers *registers) {
    return registers->flags;
}

/* The registers of a clone's child. */
static inline struct registers registers_clone(const struct registers *parent,
                                               uintptr_t stack_pointer) {
    struct registers child = *parent;
    child.result = 0;
    child.stack_pointer = stack_pointer;
    return child;
}

/* What machine_switch leaves at the end of a suspended stack. */
struct switch_frame {
    uint32_t mxcsr;
    uint16_t x87_control, x87_status;
    uintptr_t gs_base, r14, r13, r12, rbx, rbp, rip;
};

struct continuation;

/* switch.S */
void machine_switch(struct continuation *from, const struct continuation *to);
extern const char machine_start[];
[[noreturn]] void machine_run_on_stack(void *stack_top, void (*entry)(void *), void *argument);

/* syscall_entry.S */
extern int runtime_mode; /* a MODE_ value; changes only while no other thread runs */
extern const char syscall_entry_from_inline_site[], syscall_entry_from_site[];
extern const char syscall_entry_committed[], syscall_entry_pass_through[];
extern const char syscall_exit_begin[], syscall_exit_end[];
extern bool vfork_child_used_futex;
extern bool fallback_translates[SYSCALL_NUMBER_LIMIT]; /* other calls then go straight back */
extern char no_carrier[];                              /* has only a trap selector */
/* Ends a call as a return from syscall_dispatch does. `registers` must be the thread's own. */
[[noreturn]] void syscall_exit(struct registers *registers);
/* Goes to the program's code, and leaves `in_runtime` as it is. */
[[noreturn]] void machine_jump_with(const struct registers *registers);
/* The same, and sets the signal mask once on the program's stack, where handlers must run. */
[[noreturn]] void machine_jump_with_mask(const struct registers *registers,
                                         const uint64_t *blocked);

constexpr int TLS_POINTER_GUARD = 0x30; /* in glibc's control block, from the thread pointer */

/* How the entry finds a thread's record. */
struct entry_tls {
    struct registers *registers;
    char *owner; /* the thread pointer, which tells this from memory that only lies there */
};
CHECK_OFFSET(struct entry_tls, owner, TLS_OWNER);

static inline struct entry_tls *machine_locate_tls(char *thread_pointer) {
    long offset;
    __asm__("mov thread_registers@gottpoff(%%rip), %0" : "=r"(offset));
    return (struct entry_tls *)(thread_pointer + offset);
}

static inline void machine_publish_registers(struct registers *registers, char *thread_pointer) {
    *machine_locate_tls(thread_pointer) = (struct entry_tls){registers, thread_pointer};
}

/* trampolines.S */
extern const char trampolines_start[], trampoline_enter_runtime[], trampoline_trap[],
    trampoline_restorer[];
extern uint8_t stubs[STUB_COUNT][STUB_SIZE];
long trampoline_syscall(const long number_and_arguments[7]);

/* raw_calls.S */
long machine_syscall_interruptible(const long number_and_arguments[7],
                                   const unsigned *pending_work);
extern const char machine_syscall_check[], machine_syscall_instruction[], machine_syscall_abort[];
long machine_clone(long flags, void *stack_top, int *tid_word, void (*entry)(void *), void *with);
long machine_fork(const long number_and_arguments[7], void (*entry)(void *), void *argument,
                  void *stack_top);
bool machine_copy(void *to, const void *from, size_t size);
long machine_load_word(const uint32_t *word);
long machine_compare_exchange_word(uint32_t *word, uint32_t expected, uint32_t desired);
extern const char machine_copy_failed[], machine_load_word_failed[], machine_restorer[];

static inline long machine_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline void machine_pause(void) { __asm__ volatile("pause"); }

/* Not the builtin: a compiler drops a function that does nothing else. */
static inline void machine_prefetch(const void *address) {
    __asm__ volatile("prefetcht0 (%0)" : : "r"(address));
}

static inline char *machine_get_thread_pointer(void) {
    char *pointer;
    __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    return pointer;
}

/* Volatile, because the carrier under a function changes whenever it parks. */
static inline void *machine_get_carrier(void) {
    void *carrier;
    __asm__ volatile("mov %%r15, %0" : "=r"(carrier));
    return carrier;
}

/* Whoever was called by the program must put the old value back. */
static inline void machine_set_carrier(void *carrier) {
    __asm__ volatile("mov %0, %%r15" : : "r"(carrier) : "memory");
}

/* A frame that resumes in entry(argument), with the caller's GS and floating-point modes. */
static inline struct switch_frame *machine_push_start_frame(void *stack_top, void (*entry)(void *),
                                                            void *argument) {
    struct switch_frame *frame = (struct switch_frame *)((uintptr_t)stack_top & -16UL) - 1;
    frame->r12 = (uintptr_t)entry;
    frame->rbx = (uintptr_t)argument;
    frame->rbp = 0;
    __asm__ volatile("rdgsbase %0" : "=r"(frame->gs_base));
    frame->rip = (uintptr_t)machine_start;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(frame->mxcsr), "=m"(frame->x87_control), "=m"(frame->x87_status));
    return frame;
}

struct xmm_registers {
    uint64_t each[16][2];
} __attribute__((aligned(16)));

#define FOR_EACH_XMM(instruction) \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr"

static inline void machine_save_xmm(struct xmm_registers *to) {
    __asm__ volatile(FOR_EACH_XMM("movaps %%xmm\\n, 16*\\n(%1)") : "=m"(*to) : "r"(to));
}

static inline void machine_restore_xmm(const struct xmm_registers *from) {
    __asm__ volatile(FOR_EACH_XMM("movaps 16*\\n(%1), %%xmm\\n") : : "m"(*from), "r"(from));
}

static inline size_t machine_get_vector_state_size(void) {
    constexpr int XSAVE_LEAF = 0xd;
    unsigned features, size_in_use, size_of_all, more;
    __cpuid_count(XSAVE_LEAF, 0, features, size_in_use, size_of_all, more);
    return size_in_use;
}

/* The area is 64-byte aligned, as large as CPUID says, and starts out zero. */
static inline void machine_save_vectors(void *area) {
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(-1), "d"(-1) : "memory");
}

static inline void machine_restore_vectors(const void *area) {
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(-1), "d"(-1) : "memory");
}

#pragma GCC visibility pop
