#include "runtime/trace/profiler.h"

#include "runtime/base/allocator.h"
#include "runtime/sched/registry.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/modules.h"

constexpr nanos PERIOD = SECOND / 97; /* a prime rate, which avoids the program's own timers */
constexpr unsigned RECORDS_PER_ROUND = 8;
constexpr uint64_t RECORD_STRIDE = 2'654'435'761; /* a prime, so that every index comes up */

/* What the profiler last saw of a carrier. */
struct profile_marks {
    int tid;
    unsigned call_serial;
    nanos cpu_time;
    nanos unattributed_cpu_time; /* it goes to the next sample of a running thread */
};

static bool is_in_slow_call(const struct carrier *carrier, const struct thread *thread) {
    return load_acquire(&carrier->sched.kernel_call) &&
           (load_relaxed(&thread->sched.state) == PINNED ||
            load_relaxed(&carrier->sched.call_began));
}

static bool is_waiting(const struct thread *thread) {
    if (!thread_is_mounted(thread))
        return load_acquire(&thread->alive) && load_relaxed(&thread->sched.state) != NEW;
    return load_relaxed(&thread->sched.permit) == SLEEPING_FOR_PERMIT ||
           is_in_slow_call(load_relaxed(&thread->sched.carrier), thread);
}

static void send_sample(struct session *session, nanos cpu_time, nanos wait_time) {
    session->sample.cpu_time = cpu_time;
    session->sample.wait_time = wait_time;
    session_send_sample(session);
}

/* Returns the CPU time that task `tid` has used since the previous call. */
static nanos advance_marks(struct profile_marks *marks, int tid) {
    nanos cpu_time = clock_read(clock_id_for_task(tid));
    if (marks->tid != tid)
        *marks = (struct profile_marks){.tid = tid, .cpu_time = cpu_time};
    nanos used = MAX(cpu_time - marks->cpu_time, 0);
    marks->cpu_time += used;
    return used;
}

static void sample_cpu(struct session *session, struct carrier *carrier) {
    struct profile_marks *marks = carrier->trace.profile_marks =
        carrier->trace.profile_marks ?: memory_alloc_permanent(sizeof *marks);
    const struct thread *thread = load_relaxed(&carrier->current);
    int tid = load_relaxed(&carrier->tid);
    if (!marks || !tid || (!thread && marks->tid == tid))
        return;
    nanos used = advance_marks(marks, tid);
    unsigned serial = load_relaxed(&carrier->sched.kernel_calls);
    bool is_same_call = marks->call_serial == serial;
    marks->call_serial = serial;
    bool is_in_kernel = thread && is_in_slow_call(carrier, thread);
    if (is_in_kernel && is_same_call && used) { /* that call has used it, and is not interrupted */
        capture_thread_summary(thread, &session->sample.thread);
        capture_stack(thread, &session->sample.stack);
        send_sample(session, used, 0);
        return;
    }
    marks->unattributed_cpu_time += used;
    if (!thread || is_waiting(thread) || !marks->unattributed_cpu_time)
        return;
    thread = session_sample_carrier(session, carrier, deadline_after(PERIOD));
    if (!thread)
        return;
    capture_thread_summary(thread, &session->sample.thread);
    send_sample(session, marks->unattributed_cpu_time, 0);
    marks->unattributed_cpu_time = 0;
}

static void sample_wait(struct session *session, const struct thread *thread, nanos wait_time) {
    unsigned mounted_at = load_acquire(&thread->sched.mounted_at);
    if (!is_waiting(thread))
        return;
    capture_thread_summary(thread, &session->sample.thread);
    capture_stack(thread, &session->sample.stack);
    /* The copy of a thread that has run meanwhile may be torn. */
    if (is_waiting(thread) && load_acquire(&thread->sched.mounted_at) == mounted_at)
        send_sample(session, 0, wait_time);
}

static void sample_waits(struct session *session, uint64_t *sequence, nanos elapsed) {
    unsigned record_count = registry_get_size();
    unsigned sample_count = MIN(record_count, RECORDS_PER_ROUND);
    for (unsigned i = 0; i < sample_count; i++) {
        size_t index = (*sequence)++ * RECORD_STRIDE % record_count;
        sample_wait(session, sparse_peek(registry_get_records(), index, sizeof(struct thread)),
                    elapsed / sample_count * record_count);
    }
}

int request_profile(struct session *session) {
    carriers_for_each(carrier)
        if (carrier->trace.profile_marks)
            carrier->trace.profile_marks->tid = 0;
    modules_send_if_changed(&session->sink);
    nanos sampled_at = clock_now();
    nanos end = nanos_add(sampled_at, session->parameters.duration);
    uint64_t sequence = 0;
    for (unsigned round = 1;; round++) {
        carriers_for_each(carrier)
            sample_cpu(session, carrier);
        bool continues = session_wait_for_next_sample(session, sampled_at + PERIOD, end);
        nanos now = clock_now();
        sample_waits(session, &sequence, now - sampled_at);
        sampled_at = now;
        if (!continues)
            break;
        if (round % (SECOND / PERIOD) == 0) /* it costs a system call for each module */
            modules_send_if_changed(&session->sink);
    }
    session_send_totals(session);
    return 0;
}
