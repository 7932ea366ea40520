/*
 * switch.S: moves the CPU from one stack to another.
 *
 * A suspended stack ends in a struct switch_frame (machine.h). Both stacks hold the same frame,
 * so the CFI stays true across the change of %rsp. %r15 belongs to the carrier, and is not saved.
 */
#include "runtime/asm/macros.inc"

#define X87_FLAGS 0x3f

/* void machine_switch(struct continuation *from, const struct continuation *to) */
function machine_switch
    .irp register, rbp, rbx, r12, r13, r14
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
    .endr
    sub $16, %rsp
    .cfi_adjust_cfa_offset 16
    rdgsbase %r8
    mov %r8, 8(%rsp)
    stmxcsr 0(%rsp)
    fnstcw 4(%rsp)
    fnstsw %ax
    mov %ax, 6(%rsp)
    mov 0(%rsp), %ecx
    movzwl 4(%rsp), %edx

    mov %rsp, CONTINUATION_STACK_POINTER(%rdi)
    mov CONTINUATION_STACK_POINTER(%rsi), %rsp
    mov CONTINUATION_THREAD_POINTER(%rsi), %rdi
    test %rdi, %rdi
    jz 1f
    wrfsbase %rdi

    /* Loading GS or floating-point state is slow, and they seldom differ. */
1:  cmp 8(%rsp), %r8
    jne .Lload_gs
.Lgs_loaded:
    cmp 0(%rsp), %ecx
    je 2f
    ldmxcsr 0(%rsp)
2:  xor 6(%rsp), %al
    and $X87_FLAGS, %eax
    xor 4(%rsp), %dx
    or %ax, %dx
    jz 3f
    fnstenv -32(%rsp)
    movzwl 4(%rsp), %eax
    mov %ax, -32(%rsp)
    movzbl 6(%rsp), %eax
    mov %al, -28(%rsp)
    fldenv -32(%rsp)

    .cfi_remember_state
3:  add $16, %rsp
    .cfi_adjust_cfa_offset -16
    .irp register, r14, r13, r12, rbx, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
    .endr
    ret

.Lload_gs:
    .cfi_restore_state
    mov 8(%rsp), %r8
    wrgsbase %r8
    jmp .Lgs_loaded
end machine_switch

/* Where a new stack first returns to: calls %r12 with %rbx, and marks the end for unwinders. */
function machine_first_return
    .cfi_undefined rip
    nop /* an unwinder looks one byte before a return address */
label machine_start
    mov %rbx, %rdi
    call *%r12
    ud2
end machine_first_return

/* noreturn void machine_run_on_stack(void *stack_top, void (*entry)(void *), void *argument) */
function machine_run_on_stack
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    and $-16, %rdi
    mov %rdi, %rsp
    mov %rdx, %rdi
    call *%rsi
    ud2
end machine_run_on_stack
