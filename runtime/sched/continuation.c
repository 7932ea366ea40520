#include "runtime/sched/continuation.h"

void continuation_create(struct continuation *fresh, void *stack_top, void *thread_pointer,
                         void (*entry)(void *), void *argument) {
    *fresh = (struct continuation){machine_push_start_frame(stack_top, entry, argument),
                                   thread_pointer, nullptr};
}
