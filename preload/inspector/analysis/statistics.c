#include "preload/inspector/analysis/statistics.h"

#include "preload/inspector/base/duration.h"
#include "preload/inspector/base/procfs.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/transport/snapshot.h"

static json_t *count_threads_by_state(const struct thread_statistics *thread_statistics) {
    json_t *states = json_object();
    for (unsigned state = 0; state < STATES; state++)
        set_fields(states, "{sI}", thread_state_names[state],
                   get_integer(states, thread_state_names[state]) +
                       thread_statistics->states[state]);
    return states;
}

/* An upper bound, in milliseconds. */
static json_t *compute_percentile(const uint64_t *histogram, uint64_t sample_count,
                                  unsigned percent) {
    uint64_t cumulative_count = 0;
    for (unsigned bucket = 0; sample_count && bucket < DELAY_BUCKETS; bucket++) {
        cumulative_count += histogram[bucket];
        if (cumulative_count * 100 >= sample_count * percent)
            return json_real(get_delay_bucket_limit(bucket) / MILLISECOND);
    }
    return json_null();
}

static json_t *describe_scheduling_delay(const struct thread_statistics *thread_statistics) {
    uint64_t histogram[DELAY_BUCKETS];
    uint64_t sample_count = 0;
    for (unsigned bucket = 0; bucket < DELAY_BUCKETS; bucket++) {
        histogram[bucket] = thread_statistics->delays_after.counts[bucket] -
                            thread_statistics->delays_before.counts[bucket];
        sample_count += histogram[bucket];
    }
    return json_pack("{sI so so}", "samples", (json_int_t)sample_count, "p50_ms",
                     compute_percentile(histogram, sample_count, 50), "p99_ms",
                     compute_percentile(histogram, sample_count, 99));
}

static void add_statistics(json_t *status, const struct totals *totals,
                           const struct thread_statistics *thread_statistics) {
    json_t *queues = json_array();
    for (unsigned slot = 0; slot < MIN(totals->slots, MAX_REPORTED_QUEUES); slot++)
        json_array_append_new(queues, json_integer(thread_statistics->queues[slot]));
    set_fields(status, "{s[s s* s]}", "doors", "hooks",
               totals->libc_patched ? "patched libc" : nullptr, "trap");
    set_fields(status, "{so si sI}", "threads", count_threads_by_state(thread_statistics), "bound",
               thread_statistics->bound, "threads_created",
               (json_int_t)totals->threads_started - 1);
    set_fields(status, "{s{si si si si} so}", "carriers", "parallelism", totals->parallelism,
               "slots", totals->slots, "started", totals->carriers, "spares", totals->spares,
               "queues", queues);
    set_fields(status, "{sI sI si si so}", "switches", (json_int_t)totals->switches, "steals",
               (json_int_t)totals->steals, "poller_registrations", thread_statistics->registrations,
               "timers", thread_statistics->timers, "scheduling_delay",
               describe_scheduling_delay(thread_statistics));
    set_fields(status, "{s{sI sI}}", "stacks", "in_use_bytes",
               (json_int_t)thread_statistics->stack_depth, "reserved_bytes",
               (json_int_t)thread_statistics->stack_address_space);
}

/* Cumulative buckets whose limits grow fourfold, from about 1 us to about 1 s. */
static json_t *describe_delay_histogram(const struct delay_histogram *delays) {
    constexpr unsigned STEP = 2 * DELAY_BUCKETS_PER_OCTAVE;
    json_t *buckets = json_array();
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < DELAY_BUCKETS; bucket++) {
        count += delays->counts[bucket];
        double limit = get_delay_bucket_limit(bucket);
        if (bucket % STEP == STEP - 1 && limit > MICROSECOND && limit < 2 * SECOND)
            json_array_append_new(buckets, json_pack("{sf sI}", "le_ms", limit / MILLISECOND,
                                                     "count", (json_int_t)count));
    }
    return json_pack("{sI sf so}", "count", (json_int_t)count, "sum_ms",
                     (double)delays->sum / MILLISECOND, "buckets", buckets);
}

static void add_pin_total(json_t *pins, const struct pin_total *total) {
    AUTO_FREE char *reason = ESCAPE_ARRAY(total->reason);
    set_fields(pins, "{s{sI sf}}", reason, "count", (json_int_t)total->count, "total_ms",
               get_elapsed_ms(0, total->time));
}

static void request_statistics(json_t *document, const struct target *target, bool for_metrics) {
    struct snapshot_totals totals;
    json_auto_t *pins = json_pack("{s{si sf}}", "CPU-bound", "count", 0, "total_ms", 0.0);
    struct snapshot *snapshot =
        snapshot_request(target, REQUEST_STATUS, (struct request_parameters){}, &totals);
    for (const struct message *message; (message = snapshot_read_message(snapshot));) {
        if (message->type == MESSAGE_PIN_TOTAL)
            add_pin_total(pins, &message->pin_total);
        if (message->type != MESSAGE_THREAD_STATISTICS)
            continue;
        add_statistics(document, &totals.last, &message->thread_statistics);
        if (for_metrics)
            set_fields(document, "{sb sO so}", "responding", true, "pins", pins, "delay_histogram",
                       describe_delay_histogram(&message->thread_statistics.delays_after));
    }
}

json_t *statistics_collect(const struct target *target) {
    json_t *status = document_create("status", target->pid, nullptr);
    request_statistics(status, target, false);
    return status;
}

json_t *statistics_create_metrics(const struct target *target) {
    AUTO_FREE char *name = procfs_read_name(target->pid);
    json_t *metrics = document_create("metrics", target->pid, target->inactive_reason);
    set_fields(metrics, "{ss sb si so*}", "name", name, "active", target->monitor_tid, "fallbacks",
               target->has_fallen_back, "responding", target->monitor_tid ? json_false() : nullptr);
    return metrics;
}

json_t *statistics_collect_metrics(const struct target *target) {
    json_t *metrics = statistics_create_metrics(target);
    if (target->monitor_tid)
        request_statistics(metrics, target, true);
    return metrics;
}
