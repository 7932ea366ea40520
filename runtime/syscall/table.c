#include "runtime/syscall/table.h"

#include "runtime/fallback/translation.h"
#include "runtime/futex/syscalls.h"
#include "runtime/io/syscalls.h"
#include "runtime/memory/syscalls.h"
#include "runtime/process/syscalls.h"
#include "runtime/sched/syscalls.h"
#include "runtime/signal/syscalls.h"

#include <sys/resource.h>

constexpr int IOPRIO_WHO_PROCESS = 1;

const struct syscall_row syscall_table[SYSCALL_COUNT] = {
#define SYSCALL(number, call_name, call_policy, function, ...) \
    [number] = {                                               \
        .name = #call_name, .policy = POLICY_##call_policy, .handler = function, __VA_ARGS__},
#include "runtime/syscall/table.def"
};

const struct syscall_row unknown_call_row = {.handler = call_kernel};

void syscall_table_start(void) {
    for (int number = 0; number < SYSCALL_COUNT; number++) {
        const struct syscall_row *row = syscall_get_row(number);
        fallback_translates[number] = row->after_fallback || row->path || row->thread_ids;
        if (row->policy == POLICY_PINNED)
            predictor_suspect(number, NO_FILE_ARGUMENT);
    }
}
