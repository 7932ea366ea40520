/* macros.inc: what every assembly file starts with. */
#include "runtime/asm/layout.h"

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro function name
    .p2align 4
    .type \name, @function
    label \name
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* Moves a number and six arguments from the array at \base, which may be %r11, into place. */
.macro load_call base
    mov 0(\base), %rax
    mov 8(\base), %rdi
    mov 16(\base), %rsi
    mov 24(\base), %rdx
    mov 32(\base), %r10
    mov 40(\base), %r8
    mov 48(\base), %r9
.endm

    .section .note.GNU-stack, "", @progbits
    .text
