#include "runtime/trace/requests.h"

#include "runtime/base/allocator.h"
#include "runtime/base/kernel.h"
#include "runtime/base/settings.h"
#include "runtime/sched/cpu_time.h"
#include "runtime/sched/registry.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/modules.h"
#include "runtime/trace/pin_totals.h"
#include "runtime/trace/pins.h"
#include "runtime/trace/recorder.h"
#include "runtime/trace/statistics.h"

/* Timing costs each wake-up two clock readings, so it covers only the start of an interval. */
constexpr nanos DELAY_WINDOW = 200 * MILLISECOND;

static void time_delays(struct session *session, nanos duration) {
    recorder_start_delay_timing();
    session_sleep_until(session, deadline_after(duration));
    recorder_stop_delay_timing();
}

int request_status(struct session *session) {
    struct thread_statistics *statistics = &session->thread_statistics;
    recorder_get_delays(&statistics->delays_before);
    time_delays(session, DELAY_WINDOW);
    recorder_get_delays(&statistics->delays_after);
    statistics_count_threads(statistics);
    session_send_totals(session);
    session_send(session, MESSAGE_THREAD_STATISTICS, statistics, sizeof *statistics);
    pin_totals_send(&session->sink);
    return 0;
}

/* A thread record's counters at the start of an interval. */
struct baseline {
    int id;
    uint32_t delay_count;
    nanos cpu_time, delay_sum;
};

static struct baseline read_counters(const struct thread *thread) {
    return (struct baseline){.id = load_relaxed(&thread->id),
                             .delay_count = load_relaxed(&thread->trace.delay_count),
                             .cpu_time = cpu_time_peek(thread),
                             .delay_sum = load_relaxed(&thread->trace.delay_sum)};
}

static bool send_thread_usage(struct session *session, const struct thread *thread,
                              struct baseline before) {
    struct baseline after = read_counters(thread);
    struct thread_usage usage;
    usage.cpu_time = MAX(after.cpu_time - (before.id == after.id ? before.cpu_time : 0), 0);
    usage.cpu_time_since_start = after.cpu_time;
    usage.delay_sum = after.delay_sum - before.delay_sum;
    usage.delay_count = after.delay_count - before.delay_count;
    capture_thread_summary(thread, &usage.thread);
    return session_send(session, MESSAGE_THREAD_USAGE, &usage, THREAD_USAGE_SIZE);
}

/* Long enough that the two passes over the records take under 2% of it. */
static nanos get_default_interval(unsigned record_count) {
    return MIN(MAX(record_count * 20 * MICROSECOND, SECOND), 10 * SECOND);
}

int request_usage(struct session *session) {
    unsigned record_count = registry_get_size();
    struct baseline *baselines = session_map_memory(record_count * sizeof *baselines);
    if (!baselines)
        return -ENOMEM;
    nanos end = deadline_after(session->parameters.duration ?: get_default_interval(record_count));
    for (unsigned index = 0; index < record_count; index++)
        baselines[index] =
            read_counters(sparse_peek(registry_get_records(), index, sizeof(struct thread)));
    time_delays(session, MIN(time_until(end), DELAY_WINDOW));
    session_sleep_until(session, end);
    modules_send_if_changed(&session->sink);
    const struct thread *thread;
    for (unsigned next_index = 0; (thread = registry_next(&next_index));)
        if (!send_thread_usage(session, thread,
                               next_index <= record_count ? baselines[next_index - 1]
                                                          : (struct baseline){}))
            break;
    session_send_totals(session); /* last, so that the elapsed time covers every reading */
    kernel(munmap, baselines, record_count * sizeof *baselines);
    return 0;
}

int request_report(struct session *session) {
    /* A carrier may still be updating them after the report has ended. */
    static PER_ACTIVATION struct report_counters *counters;
    counters = counters ?: memory_alloc_permanent(sizeof *counters);
    if (!counters)
        return -ENOMEM;
    __builtin_memset(counters, 0, sizeof *counters);
    counters->threads = counters->peak_threads = (int32_t)count_live_threads();
    struct pin_sampler sampler = {
        .owner = SAMPLER_OF_SESSION,
        .threshold = session->parameters.pin_threshold ?: settings.pin_threshold,
        .sink = &session->sink,
        .counters = counters,
    };
    recorder_set_session_counters(counters);
    nanos end = deadline_after(session->parameters.duration);
    while (session_wait_for_next_sample(session, pins_sample_carriers(&sampler, clock_now()), end))
        continue;
    pins_sample_carriers(&sampler, clock_now());
    pins_stop_sampling(&sampler, clock_now());
    recorder_set_session_counters(nullptr);
    session_send_totals(session);
    modules_send_if_changed(&session->sink);
    session_send(session, MESSAGE_REPORT_COUNTERS, counters, sizeof *counters);
    return 0;
}
