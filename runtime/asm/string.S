/* string.S: the two functions that a compiler calls by itself. libc's would use vector registers. */
#include "runtime/asm/macros.inc"

function memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
end memcpy

function memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
end memset
