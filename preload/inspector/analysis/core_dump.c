#include "preload/inspector/analysis/core_dump.h"

#include "preload/inspector/symbols/modules.h"
#include "preload/inspector/transport/core_file.h"
#include "runtime/base/settings.h"
#include "runtime/trace/core_index.h"
#include "runtime/trace/thread_record.h"

static const char *const call_names[] = {
#define SYSCALL(number, name, ...) [number] = #name,
#include "runtime/syscall/table.def"
};

struct core_reader {
    const struct core_file *core;
    struct core_index index;
    struct thread_sample sample;
    struct thread_dump dump;
};

/* Searches the variables of every module, since the library may have any name. */
static bool find_index(struct core_reader *reader) {
    const struct core_file *core = reader->core;
    for (const GElf_Phdr *segment = core->segments; segment < core->segments + core->segment_count;
         segment++) {
        if (!(segment->p_flags & PF_W) || !module_find(segment->p_vaddr))
            continue;
        const char *start = core->bytes + segment->p_offset;
        const char *match =
            memmem(start, segment->p_filesz, CORE_INDEX_MAGIC, sizeof CORE_INDEX_MAGIC);
        if (match)
            return CORE_READ(core, &reader->index, segment->p_vaddr + (match - start));
    }
    return false;
}

static void read_stack(struct core_reader *reader, const struct thread *thread) {
    struct stack_sample *stack = &reader->sample.stack;
    const struct elf_prstatus *task =
        core_file_find_task(reader->core, reader->sample.thread.carrier);
    memset(stack, 0, offsetof(struct stack_sample, bytes));
    bool is_in_call = !task || thread->registers.in_runtime;
    if (is_in_call)
        unwind_registers_from_call(stack->registers, &thread->registers);
    else
        unwind_registers_from_task(stack->registers, (const struct user_regs_struct *)task->pr_reg);
    uint64_t *instruction_pointer = &stack->registers[DWARF_RIP];
    uintptr_t origin = locate_stub_origin((uintptr_t)reader->index.stubs, *instruction_pointer);
    bool was_in_stub = origin && CORE_READ(reader->core, instruction_pointer, origin);
    stack->after_call = is_in_call && !was_in_stub;
    stack->base = stack->registers[DWARF_RSP] - RED_ZONE;
    stack->size = core_file_read(reader->core, stack->bytes, stack->base, STACK_BYTES);
    if (stack->size)
        return;
    stack->base = round_up(stack->base, PAGE_SIZE); /* it has overflowed into its guard page */
    stack->size = core_file_read(reader->core, stack->bytes, stack->base, STACK_BYTES);
}

static void read_details(const struct core_reader *reader, const struct thread *thread,
                         struct thread_record *record) {
    if ((unsigned)record->call < ARRAY_LENGTH(call_names))
        snprintf(record->call_name, CALL_NAME_SIZE, "%s", call_names[record->call] ?: "");
    core_file_read(reader->core, record->futex_words, record->futex, sizeof record->futex_words);
    /* The reason is a constant in the library's file, which a core file omits. */
    const char *reason =
        module_get_bytes((uintptr_t)thread->sched.binding_reason, sizeof record->binding_reason);
    if (record->is_bound && reason)
        memcpy(record->binding_reason, reason, sizeof record->binding_reason);
}

static void read_thread(struct core_reader *reader, const struct thread *thread) {
    struct thread_record *record = &reader->sample.thread;
    struct carrier carrier;
    bool is_mounted =
        thread_is_mounted(thread) && CORE_READ(reader->core, &carrier, thread->sched.carrier);
    thread_record_fill(record, thread, is_mounted ? &carrier : nullptr);
    if (record->state >= STATES || record->park_cause >= PARK_CAUSES)
        return; /* the program has overwritten the record */
    read_details(reader, thread, record);
    read_stack(reader, thread);
    thread_dump_add(&reader->dump, &reader->sample);
    if (reader->dump.signal && record->carrier == reader->core->tasks->pr_pid)
        reader->dump.signaled_id = record->id;
}

static void read_threads(struct core_reader *reader) {
    struct sparse_array records;
    if (!CORE_READ(reader->core, &records, reader->index.thread_records))
        return;
    for (size_t i = 0; i < MIN(records.capacity, MAX_THREADS + 1U); i++) {
        uintptr_t chunk;
        struct thread thread;
        if (!CORE_READ(reader->core, &chunk,
                       (uintptr_t)records.chunks + i / SPARSE_CHUNK * sizeof chunk) ||
            !chunk)
            return;
        if (CORE_READ(reader->core, &thread, chunk + i % SPARSE_CHUNK * sizeof thread) &&
            thread.alive)
            read_thread(reader, &thread);
    }
}

struct thread_dump core_dump_read(const char *path) {
    static struct core_reader reader;
    const struct core_file *core = reader.core = core_file_open(path);
    int mode = MODE_INACTIVE;
    module_add_from_core(core->elf);
    bool has_index = find_index(&reader);
    if (has_index && memcmp(&reader.index.layout, &CORE_LAYOUT, sizeof CORE_LAYOUT) != 0)
        exit_with_error("%s is from another version of vtshim; use that version", core->name);
    if (!has_index || !CORE_READ(core, &mode, reader.index.mode) || mode != MODE_ACTIVE)
        exit_with_error("%s holds no virtual threads; gdb shows its kernel threads", core->name);
    reader.dump = (struct thread_dump){.pid = core->pid,
                                       .signal = core->task_count ? core->tasks->pr_cursig : 0};
    read_threads(&reader);
    if (!reader.dump.thread_count)
        exit_with_error("%s lacks the runtime's thread records", core->name);
    waits_resolve(reader.dump.threads, reader.dump.thread_count, NEVER);
    return reader.dump;
}
