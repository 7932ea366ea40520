#include "runtime/trace/capture.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"
#include "runtime/base/text.h"
#include "runtime/io/parking.h"
#include "runtime/sched/monitor_request.h"
#include "runtime/syscall/table.h"
#include "runtime/trace/pin_totals.h"
#include "runtime/trace/thread_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

size_t capture_memory(void *destination, uintptr_t from, size_t size) {
    struct iovec local = {destination, size};
    struct iovec remote = {(void *)from, size};
    /* By the caller's id, since the leader may have exited. */
    return MAX(kernel(process_vm_readv, kernel(gettid), &local, 1, &remote, 1, 0), 0);
}

void capture_call_name(char name[CALL_NAME_SIZE], long number) {
    text_add(&(struct text){name, CALL_NAME_SIZE, 0}, syscall_get_row(number)->name ?: "");
}

static void capture_kernel_call(const struct carrier *carrier, struct thread_record *record) {
    const long *words = load_acquire(&carrier->sched.kernel_call);
    const struct syscall_row *row = syscall_get_row(record->call);
    capture_call_name(record->call_name, record->call);
    record->since = pin_totals_get_call_timestamp(carrier);
    if (words && row->descriptors & ARG(0) && !row->at_directory)
        capture_memory(&record->descriptor.number, (uintptr_t)&words[1], sizeof(int));
}

static const struct carrier *get_mounting_carrier(const struct thread *thread) {
    return thread_is_mounted(thread) ? load_relaxed(&thread->sched.carrier) : nullptr;
}

void capture_thread_summary(const struct thread *thread, struct thread_record *record) {
    const struct carrier *carrier = get_mounting_carrier(thread);
    thread_record_fill(record, thread, carrier);
    if (carrier && record->call >= 0)
        capture_kernel_call(carrier, record);
    record->captured_at = clock_now();
}

void capture_thread(const struct thread *thread, struct thread_record *record) {
    capture_thread_summary(thread, record);
    if (record->is_bound)
        text_add(&(struct text){record->binding_reason, sizeof record->binding_reason, 0},
                 load_relaxed(&thread->sched.binding_reason) ?: "inheritance");
    else if (record->call >= 0)
        text_add(&(struct text){record->pin_reason, sizeof record->pin_reason, 0},
                 parking_describe_reason(load_relaxed(&thread->io.pin_reason)) ?: "");
    if (record->futex)
        capture_memory(record->futex_words, record->futex, sizeof record->futex_words);
}

void capture_descriptor(struct descriptor_record *record, bool shares_fd_table) {
    if (record->number < 0)
        return;
    char link[48];
    struct text text = TEXT_IN(link);
    text_add_task_directory(&text, monitor->tid, false);
    text_add(&text, "/fd/");
    text_add_number(&text, record->number);
    struct statx file = {};
    /* Without DONT_SYNC, a file server that has stalled the thread would stall us too. */
    if (kernel(statx, record->number, shares_fd_table ? "" : link,
               AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &file))
        return;
    record->mode = file.stx_mode;
    if (S_ISSOCK(record->mode) && shares_fd_table) {
        kernel(getsockname, record->number, &record->local, &(socklen_t){sizeof record->local});
        kernel(getpeername, record->number, &record->peer, &(socklen_t){sizeof record->peer});
    } else if (!S_ISSOCK(record->mode) && !S_ISFIFO(record->mode)) {
        kernel(readlink, link, record->path, sizeof record->path);
    }
}

bool capture_is_direct(const struct thread *thread) {
    const struct carrier *carrier = get_mounting_carrier(thread);
    return !carrier || !carrier_runs_program(carrier);
}

/* glibc puts the thread pointer at the top of every stack but main's. */
static size_t get_depth_from(const struct thread *thread, uintptr_t address) {
    constexpr size_t MAX_DEPTH = 1 << 30;
    size_t depth = (uintptr_t)load_relaxed(&thread->sched.continuation.thread_pointer) - address;
    return depth < MAX_DEPTH && load_relaxed(&thread->id) != process_id ? depth : 0;
}

size_t capture_stack_depth(const struct thread *thread) {
    return get_depth_from(thread, load_relaxed(&thread->registers.stack_pointer));
}

static void clear_stack(struct stack_sample *sample) {
    __builtin_memset(sample, 0, offsetof(struct stack_sample, bytes));
}

static void copy_stack(const struct thread *thread, uintptr_t from, struct stack_sample *sample) {
    clear_stack(sample);
    sample->base = from;
    sample->size = capture_memory(sample->bytes, from,
                                  MIN(get_depth_from(thread, from) ?: STACK_BYTES, STACK_BYTES));
}

/* Returns whether the instruction pointer was in a stub. */
static bool resolve_stub(struct stack_sample *sample) {
    uint64_t *address = &sample->registers[DWARF_RIP];
    uintptr_t origin = locate_stub_origin((uintptr_t)stubs, *address);
    if (origin)
        __builtin_memcpy(address, (const void *)origin, sizeof *address);
    return origin;
}

void capture_stack(const struct thread *thread, struct stack_sample *sample) {
    const struct registers *saved = &thread->registers;
    copy_stack(thread, load_relaxed(&saved->stack_pointer) - RED_ZONE, sample);
    unwind_registers_from_call(sample->registers, saved);
    sample->after_call = !resolve_stub(sample);
}

static void capture_interrupted(const struct thread *thread, const struct context *interrupted,
                                struct stack_sample *sample) {
    copy_stack(thread, context_get_stack_pointer(interrupted) - RED_ZONE, sample);
    unwind_registers_from_context(sample->registers, interrupted);
    resolve_stub(sample);
}

bool capture_request_sample(struct carrier *carrier, struct sample_order *request) {
    request->thread = nullptr;
    clear_stack(request->sample);
    if (!compare_exchange(&carrier->trace.sample_order, nullptr, request))
        return false;
    carrier_kick(carrier);
    return true;
}

void capture_cancel_request(struct carrier *carrier, struct sample_order *request) {
    if (!compare_exchange(&carrier->trace.sample_order, request, nullptr))
        for (unsigned rounds = 0; !load_acquire(&request->thread);)
            spin_once(&rounds);
}

void capture_serve_request(struct carrier *self, const struct context *interrupted) {
    struct sample_order *request =
        self->current ? exchange(&self->trace.sample_order, nullptr) : nullptr;
    if (!request)
        return;
    if (!carrier_runs_program(self))
        capture_stack(self->current, request->sample);
    else
        capture_interrupted(self->current, interrupted, request->sample);
    store_release(&request->thread, self->current);
}
