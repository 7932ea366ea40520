#include "runtime/trace/detach.h"

#include "runtime/sched/fallback_request.h"
#include "runtime/sched/monitor_request.h"

constexpr int REQUEST_PENDING = 1;

/* The sender writes REQUEST_PENDING, and the monitor replaces it with the result. */
static PER_ACTIVATION int request_state;

int request_detach([[maybe_unused]] struct session *session) {
    store_seq_cst(&request_state, REQUEST_PENDING);
    monitor_notify();
    while (load_acquire(&request_state) == REQUEST_PENDING && session_may_continue())
        clock_sleep(MILLISECOND);
    return MIN(load_acquire(&request_state), 0);
}

void detach_serve_request(void) {
    if (unlikely(load_seq_cst(&request_state) == REQUEST_PENDING))
        store_release(&request_state, (int)fallback_begin(DETACH_REASON));
}
