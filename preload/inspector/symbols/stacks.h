/* stacks.h: turns a stack sample into symbolized frames. Equal stacks share one record. */
#pragma once

#include "preload/inspector/base/json.h"
#include "runtime/trace/protocol.h"

struct stack {
    unsigned id;             /* its index in stack_get_table() */
    json_t *frames;          /* innermost first, without vtshim's own; see lookup.h */
    size_t user_frame_index; /* of the first frame outside the system libraries, or else zero */
};

/* The result is valid until the inspector exits. */
const struct stack *stack_resolve(const struct stack_sample *sample);

/* The `frames` of every stack resolved so far, by id. The caller borrows the array. */
json_t *stack_get_table(void);

/* Returns nullptr if the stack is empty. */
static inline json_t *stack_get_user_frame(const struct stack *stack) {
    return json_array_get(stack->frames, stack->user_frame_index);
}

/* Whether `frame` is in libc, a language's standard library or an I/O wrapper library. */
bool is_system_frame(const json_t *frame);
