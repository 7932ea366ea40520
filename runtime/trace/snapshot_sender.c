#include "runtime/trace/snapshot_sender.h"

#include "runtime/base/kernel.h"
#include "runtime/sched/fallback_request.h"
#include "runtime/trace/detach.h"
#include "runtime/trace/dump.h"
#include "runtime/trace/profiler.h"
#include "runtime/trace/requests.h"

#include <linux/prctl.h>

constexpr int MAX_SENDERS = 8;

static const struct request_type {
    int (*handle)(struct session *session); /* nullptr for a dump, which has another signature */
    bool is_exclusive;
} request_types[REQUEST_KINDS] = {
    [REQUEST_STATUS] = {request_status, false}, [REQUEST_USAGE] = {request_usage, false},
    [REQUEST_REPORT] = {request_report, true},  [REQUEST_PROFILE] = {request_profile, true},
    [REQUEST_DETACH] = {request_detach, true},
};

static PER_ACTIVATION struct {
    uint64_t requests[MAX_SENDERS]; /* the monitor sets one, and its sender clears it */
    unsigned unclaimed;             /* a bit for each request that no sender has taken yet */
    bool is_running[REQUEST_KINDS]; /* for exclusive kinds */
} senders;

static int handle_request(struct session *session, enum request_kind kind) {
    const struct request_type *type = &request_types[kind];
    if (type->is_exclusive && exchange(&senders.is_running[kind], true))
        return -EBUSY;
    int error = type->handle(session);
    store_release(&senders.is_running[kind], false);
    return error;
}

static void serve_request(uint64_t request) {
    enum request_kind kind = (uint8_t)request;
    struct session *session = session_map_memory(sizeof *session);
    if (!session)
        return;
    if (kind == REQUEST_DUMP)
        dump_serve_request(session, request);
    else if (session_open(session, request))
        session_close(session, handle_request(session, kind));
    kernel(munmap, session, sizeof *session);
}

/* One bit is set for each sender that is started, so each finds one. */
static int claim_request(void) {
    for (;;) {
        unsigned unclaimed = load_acquire(&senders.unclaimed);
        if (compare_exchange(&senders.unclaimed, unclaimed, unclaimed & (unclaimed - 1)))
            return __builtin_ctz(unclaimed);
    }
}

static void run_snapshot_sender([[maybe_unused]] struct carrier *self) {
    uint64_t *request = &senders.requests[claim_request()];
    kernel(prctl, PR_SET_NAME, "vtshim-snapshot");
    serve_request(*request);
    store_release(request, 0);
}

/* Returns -1 if there is none, or if `request` is a retry of one that is being served. */
static int find_free_index(uint64_t request) {
    int free_index = -1;
    for (int index = 0; index < MAX_SENDERS; index++) {
        uint64_t other = load_acquire(&senders.requests[index]);
        if (other == request)
            return -1;
        free_index = other ? free_index : index;
    }
    return free_index;
}

void snapshot_sender_start(uint64_t request) {
    int index = find_free_index(request);
    if (index < 0 || (uint8_t)request >= REQUEST_KINDS || fallback_is_in_progress())
        return;
    store_relaxed(&senders.requests[index], request);
    fetch_or(&senders.unclaimed, 1U << index);
    /* In the monitor's role it starts with every signal blocked, and its calls do not trap. */
    if (!carrier_spawn(CARRIER_MONITOR, run_snapshot_sender))
        store_release(&senders.requests[claim_request()], 0);
}
