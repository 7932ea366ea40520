/*
 * trampolines.S: code of ours that counts as the program's. It lies past the range from which the
 * kernel lets system calls through, so a `syscall` here traps like any other.
 */
#include "runtime/asm/macros.inc"
#include <asm/unistd.h>

#define FUTEX_WAKE_PRIVATE 129

    .section .outside, "ax", @progbits
    .p2align 12
label trampolines_start

/*
 * Room for the stubs that redirected sites jump to, on pages of their own. To an unwinder a stub
 * is an interruption of the instruction whose address it keeps at STUB_ORIGIN.
 */
function stubs
    .cfi_signal_frame
    .cfi_def_cfa rsp, 0
    /* DW_CFA_expression rip: (rip & -STUB_SIZE) + STUB_ORIGIN */
    .cfi_escape 0x10, 16, 7, 0x80, 0, 0x09, 256 - STUB_SIZE, 0x1a, 0x23, STUB_ORIGIN
    .fill STUB_COUNT * STUB_SIZE, 1, 0xcc
end stubs

/* long trampoline_syscall(const long number_and_arguments[7]): a ready-made site, for the hooks. */
function trampoline_syscall
    mov %rdi, %r11
    load_call %r11
    lea 1f(%rip), %rcx
    jmp syscall_entry_from_site
    syscall
1:  ret
end trampoline_syscall

/*
 * A signal handler that only enters the runtime, for a thread with pending work and no calls.
 * Its call wakes a futex that nobody waits on, which any filter on a threaded program allows.
 */
function trampoline_enter_runtime
    mov %rsp, %rdi
    mov $FUTEX_WAKE_PRIVATE, %esi
    mov $1, %edx
    mov $__NR_futex, %eax
    syscall
    ret
end trampoline_enter_runtime

    /* A tracer that detaches may discard the SIGSYS, so the call is made until it has trapped. */
function trampoline_trap
    .cfi_undefined rip
    syscall
    jmp trampoline_trap
end trampoline_trap

    nop /* unwinders know a restorer by its bytes, if no CFI covers the byte before */
label trampoline_restorer
    mov $__NR_rt_sigreturn, %rax
    syscall
    jmp trampoline_restorer /* as above */
