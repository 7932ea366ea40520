#include "runtime/syscall/table.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

Test(table, matches_the_installed_kernel_headers) {
    /* NOLINTNEXTLINE(bugprone-command-processor): only the compiler knows its include path */
    FILE *macros = popen("cc -dM -E -include asm/unistd.h -x c /dev/null", "r");
    char line[200], name[64], number[16];
    int call_count = 0;
    while (macros && fgets(line, sizeof line, macros))
        if (sscanf(line, "#define __NR_%63s %15s", name, number) == 2) {
            const char *listed = syscall_get_row(strtol(number, nullptr, 10))->name;
            cr_expect(listed && !strcmp(listed, name), "call %s has no row named %s", number, name);
            call_count++;
        }
    cr_assert(macros && !pclose(macros) && call_count > 300);
}

Test(table, an_unknown_call_goes_to_the_kernel) {
    const long numbers[] = {-1, 400, SYSCALL_COUNT, 1L << 30, LONG_MAX, LONG_MIN};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        const struct syscall_row *row = syscall_get_row(numbers[i]);
        cr_assert(row == &unknown_call_row && row->handler && !row->descriptors, "%ld", numbers[i]);
    }
}

static int get_thread_id_index(long number, long first_argument) {
    struct call call = {.words = {number, first_argument}, .row = syscall_get_row(number)};
    return call_get_thread_id_index(&call);
}

Test(table, knows_which_argument_is_a_thread_id) {
    cr_assert_eq(get_thread_id_index(SYS_sched_setaffinity, 0), 0);
    cr_assert_eq(get_thread_id_index(SYS_setpriority, PRIO_PROCESS), 1);
    cr_assert_eq(get_thread_id_index(SYS_setpriority, PRIO_PGRP), -1);
    cr_assert_eq(get_thread_id_index(SYS_setpriority, PRIO_USER), -1);
    cr_assert_eq(get_thread_id_index(SYS_ioprio_get, 1), 1);
    cr_assert_eq(get_thread_id_index(SYS_ioprio_get, 2), -1);
    cr_assert_eq(get_thread_id_index(SYS_read, 0), -1);
}

/* The handlers index call->arg by these, with no check of their own. */
Test(table, no_argument_has_two_roles) {
    for (int number = 0; number < SYSCALL_COUNT; number++) {
        const struct syscall_row *row = syscall_get_row(number);
        const unsigned roles[] = {row->descriptors, row->thread_ids,  row->path,
                                  row->timeout,     row->signal_mask, row->socket_flags};
        unsigned used = 0;
        for (size_t i = 0; i < ARRAY_LENGTH(roles); used |= roles[i++])
            cr_expect(!(used & roles[i]), "%s", row->name);
        cr_expect(row->timeout || !row->timeout_form, "%s", row->name);
        cr_expect(!row->path || !row->at_directory || row->path == row->descriptors << 1, "%s",
                  row->name);
        cr_expect(__builtin_popcount(row->path) <= 2, "%s", row->name);
    }
}
