#include "runtime/trace/binding_site.h"

#include "runtime/base/allocator.h"
#include "runtime/trace/capture.h"

struct binding_site {
    int thread;
    struct stack_sample stack;
};

void binding_site_record(const struct thread *self) {
    struct carrier *dedicated_carrier = carrier_self();
    struct binding_site *site =
        dedicated_carrier->trace.binding_site ?: memory_alloc_permanent(sizeof *site);
    if (!site || site->thread == self->id)
        return;
    capture_stack(self, &site->stack);
    store_release(&site->thread, self->id);
    store_release(&dedicated_carrier->trace.binding_site, site);
}

bool binding_site_get_stack(const struct carrier *dedicated_carrier, int id,
                            struct stack_sample *stack) {
    const struct binding_site *site = load_acquire(&dedicated_carrier->trace.binding_site);
    if (!site || load_acquire(&site->thread) != id)
        return false;
    __builtin_memcpy(stack, &site->stack, offsetof(struct stack_sample, bytes) + site->stack.size);
    return true;
}
