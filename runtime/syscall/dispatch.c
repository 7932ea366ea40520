#include "runtime/syscall/dispatch.h"

#include "runtime/base/platform.h"
#include "runtime/fallback/interrupted_call.h"
#include "runtime/futex/syscalls.h"
#include "runtime/io/fd_lifetime.h"
#include "runtime/io/internal_fd.h"
#include "runtime/memory/stack.h"
#include "runtime/sched/binding.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/signal/delivery.h"
#include "runtime/signal/side_effect.h"
#include "runtime/syscall/table.h"

static inline struct call read_call(struct registers *registers, struct thread *self) {
    return call_from_registers(registers, self, syscall_get_row(registers->number));
}

/* The kernel then treats ours as it does any number that is not open. */
static inline void hide_internal_fds(struct call *call) {
    constexpr long NEVER_OPEN = -EBADF; /* some calls give -1 a meaning */
    for (unsigned left = call->row->descriptors; left; left &= left - 1) {
        long *argument = &call->arg[__builtin_ctz(left)];
        if (unlikely(is_internal_fd((int)*argument)))
            *argument = NEVER_OPEN;
    }
}

static inline long run_handler(struct call *call) {
    if (unlikely(load_relaxed(&call->self->sched.pending_work)))
        return RESTART_ALWAYS;
    hide_internal_fds(call);
    long result = unlikely(call_may_raise_signals(call)) ? call_handle_and_collect_signals(call)
                                                         : call->row->handler(call);
    if (unlikely(result == -EMFILE) && fallback_request_for_descriptors(call->self))
        return RESTART_ALWAYS;
    if (call->self->io.file_count && likely(!is_restart(result)))
        file_refs_release(call->self);
    return result;
}

void syscall_dispatch_on_kernel_thread(struct registers *registers) {
    struct call call = read_call(registers, nullptr);
    long result =
        runtime_mode == MODE_FALLBACK ? fallback_translate_call(&call) : CALL_PASS_THROUGH;
    if (result == CALL_PASS_THROUGH)
        registers_rewind_call(registers);
    else
        registers->result = result;
}

struct last_call {
    struct call call;
    struct registers registers;
    long result_so_far;
};

[[noreturn]] static void finish_last_call(void *argument) {
    struct last_call last = *(struct last_call *)argument; /* a forked child may lack the record */
    last.call.registers = &last.registers;
    long result = fallback_finish_call(&last.call, last.result_so_far);
    if (result == CALL_PASS_THROUGH)
        syscall_dispatch_on_kernel_thread(&last.registers);
    else
        last.registers.result = result;
    machine_jump_with(&last.registers);
}

/* Whether a C function made the call, so that there is room below the stack pointer. */
static bool is_called_from_c(const struct registers *registers) {
    uintptr_t caller = registers->instruction_pointer;
    return (range_contains(platform.libc_text, caller) &&
            !range_contains(platform.libc_syscall, caller)) ||
           range_contains(platform.own_image, caller);
}

/*
 * From here on the kernel runs the program's handlers on whichever stack it finds. So this is the
 * program's, unless it may be a coroutine's with no room.
 */
[[noreturn]] COLD static void finish_as_kernel_thread(struct call *call, long result_so_far) {
    bool has_room = is_called_from_c(call->registers) ||
                    thread_stack_contains(call->self, call->registers->stack_pointer);
    char *large_stack = has_room ? nullptr : thread_get_large_stack(call->self);
    machine_run_on_stack(large_stack ?: (char *)call->registers->stack_pointer - RED_ZONE,
                         finish_last_call,
                         &(struct last_call){*call, *call->registers, result_so_far});
}

COLD static void finish_with_pending_work(struct call *call, long result) {
    struct thread *self = call->self;
    if (self->fallback.joined_suspended)
        finish_as_kernel_thread(call, result);
    for (;;) {
        unsigned work = fetch_and(&self->sched.pending_work, WORK_SIGNAL | WORK_FALLBACK);
        if (work & WORK_CARRIER_SIGNAL)
            signal_take_from_carrier(self);
        if (work & WORK_MIGRATE)
            binding_complete(self);
        if (work & WORK_YIELD && carrier_holds_slot(carrier_self()))
            thread_yield(self);
        if (signal_handler_is_due(self)) {
            file_refs_release(self); /* as on Linux, a restart resolves them anew */
            signal_deliver_after_call(call, result);
        }
        if (work & WORK_FALLBACK && fallback_may_join(self))
            finish_as_kernel_thread(call, result);
        if (is_restart(result)) {
            long again = run_handler(call);
            /* A call that was interrupted stays so, even if it does not get going again. */
            result = again == RESTART_ALWAYS ? result : again;
        }
        if (!is_restart(result))
            break; /* otherwise it goes on with the call's own mask, if it has one */
    }
    signal_end_call_mask(self);
    call->registers->result = result;
}

static inline struct thread *get_caller(struct registers *registers) {
    return CONTAINER_OF(registers, struct thread, registers);
}

COLD static void finish_slowly(struct registers *registers, long result) {
    struct call call = read_call(registers, get_caller(registers));
    finish_with_pending_work(&call, result);
}

void syscall_dispatch_pending_work(struct registers *registers) {
    finish_slowly(registers, registers->result);
}

static inline bool is_known_socket(long fd) {
    const struct descriptor *descriptor = descriptor_peek(fd);
    return descriptor && is_socket_kind(load_relaxed(&descriptor->kind));
}

NOINLINE static void serve_by_table(struct registers *registers) {
    struct call call = read_call(registers, get_caller(registers));
    if (unlikely(call.self->sched.calls_left < 0))
        thread_check_slice(call.self);
    if (call.row->sends && is_known_socket(call.arg[0]))
        thread_prepare_to_send(call.self);
    long result = run_handler(&call);
    if (unlikely(is_restart(result)))
        finish_with_pending_work(&call, result);
    else
        registers->result = result;
}

/* Bypassing the table and the `struct call` takes a tenth off a hand-off. */
NOINLINE HOT static void serve_futex(struct registers *registers) {
    long result = futex_fast_path(get_caller(registers), registers->arguments);
    if (unlikely(result == RESTART_ALWAYS))
        serve_by_table(registers);
    else if (unlikely(is_restart(result)))
        finish_slowly(registers, result);
    else
        registers->result = result;
}

void syscall_dispatch(struct registers *registers) {
    struct thread *self = get_caller(registers);
    if (thread_enter_call(self) && registers->number == SYS_futex &&
        !load_relaxed(&self->sched.pending_work))
        serve_futex(registers);
    else
        serve_by_table(registers);
}

void syscall_start_thread(void *thread) {
    scheduler_finish_switch();
    syscall_exit(&((struct thread *)thread)->registers);
}
