/* raw_calls.S: the system calls that C cannot make, and a copy that survives a bad address. */
#include "runtime/asm/macros.inc"
#include <asm/unistd.h>

/*
 * long machine_syscall_interruptible(const long number_and_arguments[7], const unsigned *pending_work)
 *
 * A signal that lands up to machine_syscall_instruction must resume at machine_syscall_abort, or the
 * call could sleep through the request. %rcx tells whether the kernel had begun the call: it is
 * zero until `syscall` has run once.
 */
function machine_syscall_interruptible
    mov %rsi, %rcx
    mov %rdi, %r11
    load_call %r11
    mov %rcx, %r11
    xor %ecx, %ecx
label machine_syscall_check
    cmpl $0, (%r11)
    jne machine_syscall_abort
label machine_syscall_instruction
    syscall
    ret
label machine_syscall_abort
    mov $RESTART_ALWAYS, %rax
    mov $RESTART_IF_SA_RESTART, %rdx
    test %rcx, %rcx
    cmovnz %rdx, %rax
    ret
end machine_syscall_interruptible

/*
 * long machine_clone(flags, stack_top, int *tid_word, void (*entry)(void *), void *argument)
 * The child ends when entry returns.
 */
function machine_clone
    mov %r8, -8(%rsi)
    mov %rcx, -16(%rsi)
    sub $16, %rsi
    mov %rdx, %r10
    mov $__NR_clone, %eax
    syscall
    test %rax, %rax
    jz machine_clone_child
    ret
end machine_clone

function machine_clone_child
    .cfi_undefined rip
    xor %ebp, %ebp
    pop %rax
    pop %rdi
    call *%rax
    xor %edi, %edi
    mov $__NR_exit, %eax
    syscall
end machine_clone_child

/*
 * long machine_fork(const long number_and_arguments[7], void (*entry)(void *), void *argument,
 *                   void *stack_top)
 *
 * The child runs `entry`, which must not return, and so leaves a vfork parent's frames alone. It
 * does so at `stack_top`, or if that is null below those frames.
 */
function machine_fork
    .irp register, rbx, r12, r13
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
    .endr
    mov %rdi, %r11
    mov %rsi, %rbx
    mov %rdx, %r12
    mov %rcx, %r13
    load_call %r11
    syscall
    test %rax, %rax
    jz machine_fork_child
    .irp register, r13, r12, rbx
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
    .endr
    ret
end machine_fork

function machine_fork_child
    .cfi_undefined rip
    test %r13, %r13
    cmovnz %r13, %rsp
    mov %r12, %rdi
    call *%rbx
end machine_fork_child

/*
 * bool machine_copy(void *to, const void *from, size_t size)
 * A fault in here resumes at machine_copy_failed.
 */
function machine_copy
    cmp $512, %rdx /* from here on, the start-up cost of a string instruction is repaid */
    jb 5f
    mov %rdx, %rcx
    rep movsb
    jmp 4f
5:  cmp $8, %rdx
    jb 2f
1:  mov (%rsi), %rax
    mov %rax, (%rdi)
    add $8, %rsi
    add $8, %rdi
    sub $8, %rdx
    cmp $8, %rdx
    jae 1b
2:  test %rdx, %rdx
    jz 4f
3:  movzbl -1(%rsi, %rdx), %eax
    mov %al, -1(%rdi, %rdx)
    dec %rdx
    jnz 3b
4:  mov $1, %eax
    ret
label machine_copy_failed
    xor %eax, %eax
    ret
end machine_copy

/*
 * long machine_load_word(const uint32_t *word)
 * long machine_compare_exchange_word(uint32_t *word, uint32_t expected, uint32_t desired)
 * Both return the value that the word had, or -1 on a fault.
 */
function machine_load_word
    mov (%rdi), %eax
    ret
label machine_compare_exchange_word
    mov %esi, %eax
    lock cmpxchg %edx, (%rdi)
    ret
label machine_load_word_failed
    mov $-1, %rax
    ret
end machine_load_word

    nop /* as for trampoline_restorer */
label machine_restorer
    mov $__NR_rt_sigreturn, %rax
    syscall
    ud2
