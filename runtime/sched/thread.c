#include "runtime/sched/thread.h"

#include "runtime/base/allocator.h"
#include "runtime/base/log.h"
#include "runtime/base/trace_point.h"

const char *const thread_state_names[STATES] = {
    [NEW] = "new",       [RUNNABLE] = "runnable", [RUNNING] = "running",   [PARKING] = "parking",
    [PARKED] = "parked", [PINNED] = "pinned",     [YIELDING] = "yielding", [DONE] = "done",
};

void thread_report_bad_transition(enum thread_state from, enum thread_state to) {
    log_fatal("a thread went from ", thread_state_names[from], " to ", thread_state_names[to]);
}

void thread_reset(struct thread *thread) {
    thread->sched.permit = NO_PERMIT;
    thread->sched.pending_work = 0;
    thread->sched.binding = UNBOUND;
    thread->sched.dedicated_carrier = nullptr;
}

void thread_prepare_stack(struct thread *thread, struct registers registers, char *thread_pointer,
                          void (*entry)(void *thread)) {
    thread->registers = registers;
    thread->registers.flags = 0;
    machine_publish_registers(&thread->registers, thread_pointer);
    continuation_create(&thread->sched.continuation, &thread->registers, thread_pointer, entry,
                        thread);
}

char *thread_get_large_stack(struct thread *self) {
    char *stack = self->sched.large_stack ?: memory_alloc_permanent(LARGE_STACK_SIZE);
    self->sched.large_stack = stack;
    return stack ? stack + LARGE_STACK_SIZE : nullptr;
}

static bool claim_thread(struct thread *thread, struct batch *woken) {
    if (!compare_exchange(&thread->sched.state, PARKED, RUNNABLE))
        return false;
    trace_event(unpark, thread->id, 0);
    batch_push(woken, thread);
    return true;
}

void thread_unpark(struct thread *thread, struct batch *woken) {
    /* One that is parked needs no permit, which spares it and us a locked instruction each. */
    if (likely(load_relaxed(&thread->sched.state) == PARKED && claim_thread(thread, woken)))
        return;
    if (exchange(&thread->sched.permit, PERMIT) == SLEEPING_FOR_PERMIT)
        kernel_futex_wake(&thread->sched.permit);
    else
        claim_thread(thread, woken);
}

void thread_finish_parking(struct thread *thread, struct batch *woken) {
    thread_check_transition(exchange(&thread->sched.state, PARKED), PARKED);
    if (unlikely(load_seq_cst(&thread->sched.permit) == PERMIT))
        claim_thread(thread, woken);
}

void *thread_get_scratch(struct thread *self, size_t size) {
    if (size > self->sched.scratch_size) {
        memory_free(self->sched.scratch, self->sched.scratch_size);
        self->sched.scratch = memory_alloc(size);
        self->sched.scratch_size = self->sched.scratch ? size : 0;
    }
    return self->sched.scratch;
}
