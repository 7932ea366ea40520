#include "runtime/asm/signal_context.h"

struct frame {
    uintptr_t restorer;
    struct context context;
    siginfo_t info;
};

/* The parts of the kernel's XSAVE area that we touch. */
struct vector_area {
    uint16_t x87_control;
    char legacy_head[22];
    uint32_t mxcsr;
    char legacy_rest[436];
    uint32_t magic, size;
    uint64_t features;
    char software_rest[32];
    uint64_t features_in_use;
};

constexpr int XSAVE_MAGIC = 0x46505853;
constexpr int LEGACY_AREA_SIZE = 512;
constexpr int FEATURES_LEGACY = 3;

constexpr int FEATURE_PROTECTION_KEYS = 1 << 9;
constexpr int FLAGS_CLEARED_FOR_HANDLER = 0x10500; /* resume, direction and trap */

static struct vector_area *get_vector_area(const struct context *context) {
    return (struct vector_area *)context->machine.fpregs;
}

static size_t get_vector_area_size(const struct context *context) {
    const struct vector_area *area = get_vector_area(context);
    return area->magic == XSAVE_MAGIC ? area->size : LEGACY_AREA_SIZE;
}

static void clear_vectors(struct context *context) {
    struct vector_area *area = get_vector_area(context);
    area->features_in_use &= FEATURE_PROTECTION_KEYS;
    area->x87_control = 0x37f;
    area->mxcsr = 0x1f80;
}

static uintptr_t locate_vectors(const struct context *context, uintptr_t top) {
    return (top - get_vector_area_size(context)) & -64UL;
}

uintptr_t context_locate_frame(const struct context *context, uintptr_t top) {
    return ((locate_vectors(context, top) - sizeof(struct frame)) & -16UL) - sizeof(uintptr_t);
}

bool context_enter_handler(struct context *context, uintptr_t top,
                           const struct signal_frame_contents *contents) {
    struct frame *target = (struct frame *)context_locate_frame(context, top);
    struct frame frame = {contents->restorer, *context, *contents->info};
    frame.context.stack = contents->stack;
    frame.context.blocked = contents->blocked;
    frame.context.machine.gregs[REG_OLDMASK] = (greg_t)contents->blocked;
    frame.context.machine.fpregs = (fpregset_t)locate_vectors(context, top);
    if (!machine_copy(frame.context.machine.fpregs, get_vector_area(context),
                      get_vector_area_size(context)) ||
        !machine_copy(target, &frame, sizeof frame))
        return false;

    greg_t *registers = context->machine.gregs;
    registers[REG_RIP] = (greg_t)contents->handler;
    registers[REG_RSP] = (greg_t)target;
    registers[REG_RDI] = contents->info->si_signo;
    registers[REG_RSI] = (greg_t)&target->info;
    registers[REG_RDX] = (greg_t)&target->context;
    registers[REG_RAX] = 0;
    registers[REG_EFL] &= ~FLAGS_CLEARED_FOR_HANDLER;
    clear_vectors(context);
    return true;
}

bool context_restore_frame(struct context *context, struct signal_frame_contents *contents) {
    struct context saved;
    if (!machine_copy(&saved, (void *)context_get_stack_pointer(context), sizeof saved))
        return false;
    if (!saved.machine.fpregs)
        clear_vectors(context);
    else if (!machine_copy(get_vector_area(context), saved.machine.fpregs,
                           get_vector_area_size(context)))
        return false;
    saved.machine.fpregs = context->machine.fpregs;
    context->machine = saved.machine;
    contents->stack = saved.stack;
    contents->blocked = saved.blocked;
    return true;
}

struct context_template {
    struct context context;
    alignas(CACHE_LINE) char vectors[];
};

size_t context_get_template_size(const struct context *context) {
    const struct vector_area *area = get_vector_area(context);
    return area->magic == XSAVE_MAGIC ? sizeof(struct context_template) + area->size : 0;
}

void context_make_template(struct context_template *template, const struct context *context) {
    template->context = *context;
    template->context.machine.fpregs = (fpregset_t)template->vectors;
    machine_copy(template->vectors, get_vector_area(context), get_vector_area_size(context));
}

/* Where a context keeps each of the first fields of struct registers. */
static const uint8_t register_indexes[] = {REG_RAX, REG_RDI, REG_RSI, REG_RDX, REG_R10,
                                           REG_R8,  REG_R9,  REG_RBX, REG_RBP, REG_R12,
                                           REG_R13, REG_R14, REG_R15};
static_assert(offsetof(struct registers, flags) == sizeof register_indexes * sizeof(long));

struct context *context_capture(struct context_template *template,
                                const struct registers *registers) {
    constexpr greg_t INITIAL_FLAGS = 0x202;
    if (registers->flags)
        return nullptr;
    struct context *context = &template->context;
    greg_t *saved = context->machine.gregs;
    for (size_t i = 0; i < sizeof register_indexes; i++)
        __builtin_memcpy(&saved[register_indexes[i]], (const char *)registers + i * sizeof(long),
                         sizeof(long));
    saved[REG_RSP] = (greg_t)registers->stack_pointer;
    saved[REG_EFL] = saved[REG_R11] = INITIAL_FLAGS;
    context_resume_after_call(context, registers);

    struct vector_area *area = get_vector_area(context);
    __asm__ volatile("xsave64 (%0)"
                     :
                     : "r"(area), "a"(area->features), "d"(area->features >> 32)
                     : "memory");
    area->features_in_use |= FEATURES_LEGACY; /* as the kernel does, for handlers that edit them */
    return context;
}

void context_load(const struct context *context, struct registers *registers) {
    const greg_t *saved = context->machine.gregs;
    for (size_t i = 0; i < sizeof register_indexes; i++)
        __builtin_memcpy((char *)registers + i * sizeof(long), &saved[register_indexes[i]],
                         sizeof(long));
    registers->instruction_pointer = saved[REG_RIP];
    registers->stack_pointer = saved[REG_RSP];
    const struct vector_area *area = get_vector_area(context);
    __asm__ volatile("xrstor64 (%0)"
                     :
                     : "r"(area), "a"(area->features), "d"(area->features >> 32)
                     : "memory");
}
