/*
 * binding_site.h: keeps the stack of the call by which a thread bound itself, to show with its pin.
 *
 * Only the thread's dedicated carrier writes its site. The thread's id goes in last, with a release
 * that pairs with the acquire in binding_site_get_stack.
 */
#pragma once

#include "runtime/sched/carrier.h"
#include "runtime/trace/protocol.h"

/* Runs on the thread's dedicated carrier, within that call. */
void binding_site_record(const struct thread *self);

/* False if none was kept for the thread with this id. */
bool binding_site_get_stack(const struct carrier *dedicated_carrier, int id,
                            struct stack_sample *stack);
