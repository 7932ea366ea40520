/*
 * syscall_entry.S: the way from a system call of the program's into C, and back.
 *
 * On entry the registers are as a `syscall` instruction would find them, and %rcx holds the
 * address after one. That instruction is still there, so a call can always be sent back to it.
 * Everything but %rax, %rcx and %r11 survives. (Vector registers do because the runtime never
 * touches them, and saves them when a thread switches.) Like the kernel, this writes nothing on
 * the program's stack: handlers run on a stack in the thread's record.
 *
 *      lower   ... syscall_dispatch | struct registers | the rest of struct thread   higher
 *
 * In the runtime %r15 holds the carrier. The compiler is told to leave it alone.
 */
#include "runtime/asm/macros.inc"
#include <asm/unistd.h>

#define ARGUMENT_REGISTERS rdi, rsi, rdx, r10, r8, r9
#define SAVED_BY_C rbp, r12, r13, r14
#define INITIAL_FLAGS 0x202
#define SIG_SETMASK 2
#define SIGNAL_SET_SIZE 8

/* Runs `action register, offset, base` for consecutive fields of struct registers. */
.macro each action, base, first, registers:vararg
    .set offset, \first
    .irp register, \registers
    \action \register, offset, \base
    .set offset, offset + 8
    .endr
.endm
.macro save register, offset, base
    mov %\register, \offset(%\base)
.endm
.macro restore register, offset, base
    mov \offset(%\base), %\register
.endm

/* Stores all but %rsp and the flags in the struct registers at %r11, and keeps that in %rbx. */
.macro save_registers
    mov %rax, REGISTERS_RAX(%r11)
    each save, r11, REGISTERS_ARGUMENTS, ARGUMENT_REGISTERS
    each save, r11, REGISTERS_RBX, rbx, SAVED_BY_C, r15
    mov %rcx, REGISTERS_RIP(%r11)
    mov %r11, %rbx
.endm

/* These load what C does not preserve from the struct registers at %r11. Flags use the stack. */
.macro restore_registers
    restore_flags
    restore_all_but_flags
.endm
.macro restore_flags
    mov REGISTERS_FLAGS(%r11), %eax
    test %eax, %eax
    jz 1f
    push %rax
    popf
1:
.endm
.macro restore_all_but_flags
    mov REGISTERS_RAX(%r11), %rax
    each restore, r11, REGISTERS_ARGUMENTS, ARGUMENT_REGISTERS
    mov REGISTERS_RIP(%r11), %rcx
    mov REGISTERS_RBX(%r11), %rbx
    mov REGISTERS_R15(%r11), %r15
    mov REGISTERS_RSP(%r11), %rsp
.endm

/* Tells unwinders that the caller is in the struct registers at DWARF register number `base`. */
.macro describe_register number, offset, base
    .cfi_escape 0x10, \number, 3, 0x70 + \base, \offset & 0x7f | 0x80, \offset >> 7
.endm
.macro describe_caller base
    .cfi_escape 0x0f, 4, 0x70 + \base, REGISTERS_RSP & 0x7f | 0x80, REGISTERS_RSP >> 7, 0x06
    describe_register 16, REGISTERS_RIP, \base
    describe_register 3, REGISTERS_RBX, \base
    describe_register 15, REGISTERS_R15, \base
.endm
.macro describe_call_site
    .cfi_def_cfa rsp, 0
    .cfi_register rip, rcx
    .cfi_same_value rbx
    .cfi_same_value r15
.endm

.macro load_thread_registers
    mov thread_registers@gottpoff(%rip), %r11
    mov %fs:(%r11), %r11
    test %r11, %r11 /* TLS that the program has made itself; the trap knows the thread */
    jz syscall_entry_pass_through
    cmpb $0, REGISTERS_IN_RUNTIME(%r11)
    jne .Lvfork_child
.endm

/* Outside libc, FS need not point to TLS of glibc's, and any vector register may be live. */
function syscall_entry_from_inline_site
    describe_call_site
    cmpl $MODE_ACTIVE, runtime_mode(%rip)
    jne syscall_entry_pass_through
    mov thread_registers@gottpoff(%rip), %r11
    mov %fs:TLS_OWNER(%r11), %r11
    cmp %fs:0, %r11
    jne syscall_entry_pass_through
    load_thread_registers
    movl $INITIAL_FLAGS, REGISTERS_FLAGS(%r11)
    jmp .Lcommit
end syscall_entry_from_inline_site

function syscall_entry_from_site
    .cfi_signal_frame /* or gdb would refuse a caller whose stack lies below ours */
    describe_call_site
    cmpl $MODE_ACTIVE, runtime_mode(%rip)
    jne .Lnot_active
    load_thread_registers
    movl $0, REGISTERS_FLAGS(%r11) /* it needs none back */
.Lcommit:
    movb $1, REGISTERS_IN_RUNTIME(%r11)
label syscall_entry_committed /* the trap resumes here, having done the above */
    mov %rsp, REGISTERS_RSP(%r11)
    save_registers
    describe_caller 3
    mov %rbx, %rsp
    mov THREAD_CARRIER(%rbx), %r15
    mov %rbx, %rdi
    call syscall_dispatch

    /* A signal before syscall_exit_end starts this again, so the test and the exit act as one. */
label syscall_exit_begin
    cmpl $0, THREAD_PENDING_WORK(%rbx)
    jne .Lpending_work
    mov %rbx, %r11
    describe_caller 11
    restore_registers
    movb $0, REGISTERS_IN_RUNTIME(%r11)
label syscall_exit_end
    jmp *%rcx

.Lpending_work:
    describe_caller 3
    mov %rbx, %rdi
    call syscall_dispatch_pending_work
    jmp syscall_exit_begin

.Lvfork_child:
    describe_call_site
    cmp $__NR_futex, %eax
    jne syscall_entry_pass_through
    movb $1, vfork_child_used_futex(%rip)
.Lnot_active:
    cmpl $MODE_FALLBACK, runtime_mode(%rip)
    jne syscall_entry_pass_through
    cmp $SYSCALL_NUMBER_LIMIT, %rax
    jae .Lkernel_thread
    lea fallback_translates(%rip), %r11
    cmpb $0, (%r11, %rax)
    jne .Lkernel_thread
label syscall_entry_pass_through
    lea -SYSCALL_LENGTH(%rcx), %r11
    jmp *%r11

    /* A thread that was born after the fallback has no record, so its own stack must do. */
.Lkernel_thread:
    mov %rsp, %r11
    .cfi_def_cfa r11, 0
    lea -(RED_ZONE + REGISTERS_SIZE)(%rsp), %rsp
    and $-16, %rsp
    mov %r11, REGISTERS_RSP(%rsp)
    mov %rsp, %r11
    .cfi_escape 0x0f, 4, 0x77, REGISTERS_RSP & 0x7f | 0x80, REGISTERS_RSP >> 7, 0x06
    movl $0, REGISTERS_FLAGS(%r11)
    save_registers
    describe_caller 3
    lea no_carrier(%rip), %r15
    mov %rbx, %rdi
    call syscall_dispatch_on_kernel_thread
    mov %rbx, %r11
    describe_caller 11
    restore_registers
    describe_call_site
    jmp *%rcx
end syscall_entry_from_site

/* noreturn void syscall_exit(struct registers *): abandons the frames on the thread's stack. */
function syscall_exit
    .cfi_undefined rip
    mov %rdi, %rbx
    mov %rdi, %rsp
    each restore, rdi, REGISTERS_RBP, SAVED_BY_C
    jmp syscall_exit_begin
end syscall_exit

/* noreturn void machine_jump_with(const struct registers *) */
function machine_jump_with
    .cfi_undefined rip
    mov %rdi, %r11
    each restore, r11, REGISTERS_RBP, SAVED_BY_C
    restore_registers
    jmp *%rcx
end machine_jump_with

/* noreturn void machine_jump_with_mask(const struct registers *, const uint64_t *blocked) */
function machine_jump_with_mask
    .cfi_undefined rip
    mov %rdi, %r11
    mov %rdi, %rbx
    each restore, r11, REGISTERS_RBP, SAVED_BY_C
    restore_flags
    mov REGISTERS_RSP(%rbx), %rsp
    describe_caller 3
    mov $SIG_SETMASK, %edi
    mov $0, %edx /* xor would change the flags */
    mov $SIGNAL_SET_SIZE, %r10d
    mov $__NR_rt_sigprocmask, %eax
    syscall
    mov %rbx, %r11
    describe_caller 11
    restore_all_but_flags
    jmp *%rcx
end machine_jump_with_mask

    .section .tbss, "awT", @nobits
    .p2align 3
    .type thread_registers, @tls_object
label thread_registers
    .quad 0, 0

    .bss
    .p2align 2
label runtime_mode
    .long 0
label vfork_child_used_futex
    .byte 0
label no_carrier
    .byte 0
label fallback_translates
    .fill SYSCALL_NUMBER_LIMIT
