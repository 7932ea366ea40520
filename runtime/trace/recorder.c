#include "runtime/trace/recorder.h"

#include "runtime/base/allocator.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/registry.h"
#include "runtime/trace/capture.h"
#include "runtime/trace/channel.h"
#include "runtime/trace/pin_totals.h"

constexpr unsigned REPORT_EVENTS =
    EVENT_BIT(start) | EVENT_BIT(end) | EVENT_BIT(park) | EVENT_BIT(spare_started);
constexpr unsigned DELAY_EVENTS = EVENT_BIT(submit) | EVENT_BIT(mount);
constexpr unsigned ALL_EVENTS = (1 << EVENT_KINDS) - 1;
constexpr unsigned TRAP_PROBES = 16;

enum : int { CHANNEL_COUNTERS, SESSION_COUNTERS, COUNTER_SETS };

static PER_ACTIVATION struct {
    struct report_counters *counters[COUNTER_SETS];
    bool is_tracing;
    nanos timing_since; /* zero while no delays are timed */
    struct delay_histogram *delays;
    unsigned timing_users;
    struct lock lock; /* serializes changes to all of the above */
} recorder;

static void update_maximum(int32_t *peak, int32_t value) {
    for (int32_t seen; (seen = load_relaxed(peak)) < value;)
        compare_exchange(peak, seen, value);
}

static void count_event(struct report_counters *counters, enum event event, long detail) {
    if (event == EVENT_start) {
        update_maximum(&counters->peak_threads, fetch_add(&counters->threads, 1) + 1);
    } else if (event == EVENT_end) {
        fetch_add(&counters->threads, -1);
    } else if (event == EVENT_spare_started) {
        update_maximum(&counters->peak_carriers, (int32_t)detail);
        fetch_add(&counters->spares_started, detail > load_relaxed(&pool.parallelism));
    }
}

static void trace_to_ring(enum event event, int id, long detail) {
    channel->events[fetch_add(&channel->event_count, 1) % RECORDED_EVENTS] =
        (struct event_record){clock_now(), id, (int)detail, carrier_self()->tid, event};
}

/* A `runnable_since` before `timing_since` is left from an earlier measurement. */
static void time_delay(enum event event, int id, nanos timing_since) {
    struct thread *thread = thread_find_by_id(id);
    if (!thread)
        return;
    struct thread_trace *trace = &thread->trace;
    bool is_being_timed = trace->runnable_since >= timing_since;
    if (event == EVENT_submit && !is_being_timed) {
        trace->runnable_since = clock_now();
    } else if (event == EVENT_mount && is_being_timed) {
        nanos delay = clock_now() - trace->runnable_since;
        trace->runnable_since = 0;
        add_single_writer(&trace->delay_sum, delay);
        add_single_writer(&trace->delay_count, 1);
        fetch_add(&recorder.delays->counts[get_delay_bucket(delay)], 1);
        fetch_add(&recorder.delays->sum, delay);
    }
}

static void record_event(enum event event, int id, long detail) {
    if (event == EVENT_pinned)
        pin_totals_count(id, detail);
    if (event == EVENT_park)
        add_single_writer(&carrier_self()->trace.parks[detail], 1);
    for (int set = 0; set < COUNTER_SETS; set++) {
        struct report_counters *counters = load_acquire(&recorder.counters[set]);
        if (counters)
            count_event(counters, event, detail);
    }
    if (unlikely(load_relaxed(&recorder.is_tracing)))
        trace_to_ring(event, id, detail);
    nanos timing_since = load_acquire(&recorder.timing_since);
    if (timing_since && DELAY_EVENTS & 1U << event)
        time_delay(event, id, timing_since);
}

static void update_subscription_and_unlock(void) {
    bool is_counting = recorder.counters[CHANNEL_COUNTERS] || recorder.counters[SESSION_COUNTERS];
    store_relaxed(&event_recorder, record_event);
    store_release(&recorded_events, EVENT_BIT(pinned) | (is_counting ? REPORT_EVENTS : 0) |
                                        (recorder.is_tracing ? ALL_EVENTS : 0) |
                                        (recorder.timing_since ? DELAY_EVENTS : 0));
    lock_release(&recorder.lock);
}

void recorder_start(bool report, bool trace) {
    lock_acquire(&recorder.lock);
    store_release(&recorder.counters[CHANNEL_COUNTERS], report ? &channel->counters : nullptr);
    store_relaxed(&recorder.is_tracing, trace);
    update_subscription_and_unlock();
}

void recorder_stop(void) { recorder_start(false, false); }

void recorder_set_session_counters(struct report_counters *counters) {
    lock_acquire(&recorder.lock);
    store_release(&recorder.counters[SESSION_COUNTERS], counters);
    update_subscription_and_unlock();
}

static bool count_trap(struct report_counters *counters, uintptr_t address, long number) {
    fetch_add(&counters->traps, 1);
    for (unsigned probe = 0; probe < TRAP_PROBES; probe++) {
        struct trap_site *site = &counters->trap_sites[(address + probe) % TRAP_SITES];
        bool first = !load_relaxed(&site->address) && compare_exchange(&site->address, 0, address);
        if (first)
            capture_call_name(site->call_name, number);
        if (load_relaxed(&site->address) == address) {
            fetch_add(&site->count, 1);
            return first;
        }
    }
    return false;
}

bool recorder_count_trap(uintptr_t address, long number) {
    bool is_first = false;
    for (int set = 0; set < COUNTER_SETS; set++) {
        struct report_counters *counters = load_acquire(&recorder.counters[set]);
        is_first |= counters && count_trap(counters, address, number);
    }
    return is_first;
}

void recorder_start_delay_timing(void) {
    lock_acquire(&recorder.lock);
    if (!recorder.delays)
        store_release(&recorder.delays, memory_alloc_permanent(sizeof *recorder.delays));
    if (!recorder.timing_users++ && recorder.delays)
        store_release(&recorder.timing_since, clock_now());
    update_subscription_and_unlock();
}

void recorder_stop_delay_timing(void) {
    lock_acquire(&recorder.lock);
    if (!--recorder.timing_users)
        store_relaxed(&recorder.timing_since, 0);
    update_subscription_and_unlock();
}

void recorder_get_delays(struct delay_histogram *histogram) {
    const struct delay_histogram *delays = load_acquire(&recorder.delays);
    for (int bucket = 0; bucket < DELAY_BUCKETS; bucket++)
        histogram->counts[bucket] = delays ? load_relaxed(&delays->counts[bucket]) : 0;
    histogram->sum = delays ? load_relaxed(&delays->sum) : 0;
}
