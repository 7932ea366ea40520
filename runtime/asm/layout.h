/*
 * layout.h: the offsets and sizes that assembly relies on.
 *
 * Each structure checks its own with CHECK_OFFSET, beside its definition.
 */
#pragma once

#define CONTINUATION_STACK_POINTER 0
#define CONTINUATION_THREAD_POINTER 8

#define CARRIER_TRAP_SELECTOR 0

#define TLS_OWNER 8

#define REGISTERS_RAX 0
#define REGISTERS_ARGUMENTS 8
#define REGISTERS_RBX 56
#define REGISTERS_RBP 64
#define REGISTERS_R15 96
#define REGISTERS_FLAGS 104
#define REGISTERS_IN_RUNTIME 108
#define REGISTERS_RIP 112
#define REGISTERS_RSP 120
#define REGISTERS_SIZE 128

/* These two count from the thread's struct registers. */
#define THREAD_CARRIER (REGISTERS_SIZE + 32)
#define THREAD_PENDING_WORK (REGISTERS_SIZE + 48)

#define RED_ZONE 128
#define SYSCALL_LENGTH 2
#define SYSCALL_NUMBER_LIMIT 512

#define STUB_SIZE 64
#define STUB_ORIGIN 56 /* where a stub keeps the address that it stands in for */
#define STUB_COUNT 768

#define MODE_INACTIVE 0
#define MODE_ACTIVE 1
#define MODE_FALLBACK 2

/* Results that never reach the program. They mean what the kernel's ERESTART codes mean. */
#define RESTART_IF_SA_RESTART (-512)  /* after a handler only with SA_RESTART, or else EINTR */
#define RESTART_ALWAYS (-513)         /* the call has not begun */
#define RESTART_UNLESS_HANDLED (-514) /* EINTR after any handler */

#ifndef __ASSEMBLER__
#include <stddef.h>
#define CHECK_OFFSET(type, field, offset) \
    static_assert(offsetof(type, field) == (offset), #field " is not where assembly expects it")
#endif
