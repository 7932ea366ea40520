#include "runtime/sched/monitor_request.h"

#include "runtime/base/kernel.h"
#include "runtime/base/platform.h"

struct monitor_request {
    struct monitor_request *next;
    long (*task)(void *);
    void *argument;
    long result;
    unsigned done;
};

PER_ACTIVATION struct carrier *monitor;
PER_ACTIVATION bool monitor_is_idle;
static PER_ACTIVATION struct monitor_request *pending_requests;

void monitor_notify(void) {
    struct carrier *target = load_acquire(&monitor);
    if (target)
        kernel(tgkill, process_id, target->tid, SIGNAL_NOTIFY);
}

void monitor_resume_ticking(void) {
    if (unlikely(load_seq_cst(&monitor_is_idle)) && exchange(&monitor_is_idle, false))
        monitor_notify();
}

long monitor_call(long (*task)(void *), void *argument) {
    if (carrier_self()->sched.role == CARRIER_MONITOR)
        return task(argument);
    struct monitor_request monitor_request = {.task = task, .argument = argument};
    do
        monitor_request.next = load_relaxed(&pending_requests);
    while (!compare_exchange(&pending_requests, monitor_request.next, &monitor_request));
    monitor_notify();
    while (!load_acquire(&monitor_request.done)) {
        /* In a handler the kick is blocked, and the monitor may be waiting for us in turn. */
        kernel_futex_wait(&monitor_request.done, 0, deadline_after(MILLISECOND));
        carrier_answer_broadcast(carrier_self());
    }
    return monitor_request
        .result; /* NOLINT(clang-analyzer-core.StackAddressEscape): it has been taken */
}

struct monitor_request *monitor_take_requests(void) { return exchange(&pending_requests, nullptr); }

void monitor_serve_requests(struct monitor_request *requests) {
    while (requests) {
        struct monitor_request *monitor_request = requests;
        requests = monitor_request->next;
        monitor_request->result = monitor_request->task(monitor_request->argument);
        store_release(&monitor_request->done, 1);
        kernel_futex_wake(&monitor_request->done);
    }
}
