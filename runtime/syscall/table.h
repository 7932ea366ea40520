/* table.h: what is done with each system call. The rows are in table.def. */
#pragma once

#include "runtime/sched/call.h"

extern const struct syscall_row syscall_table[SYSCALL_COUNT];
extern const struct syscall_row unknown_call_row;

static inline const struct syscall_row *syscall_get_row(long number) {
    if (likely((unsigned long)number < SYSCALL_COUNT && syscall_table[number].handler))
        return &syscall_table[number];
    return &unknown_call_row;
}

/* Tells kernel_call which calls are slow from the start, and the entry which outlast a fallback. */
void syscall_table_start(void);
