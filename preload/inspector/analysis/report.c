#include "preload/inspector/analysis/report.h"

#include "preload/inspector/analysis/pins.h"
#include "preload/inspector/analysis/verdict.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/symbols/lookup.h"
#include "preload/inspector/transport/snapshot.h"

static json_t *count_parks_by_cause(const struct totals *first, const struct totals *last) {
    json_t *parks = json_object();
    for (int cause = 0; cause < PARK_CAUSES; cause++)
        json_object_set_new(parks, park_cause_names[cause],
                            json_integer((json_int_t)(last->parks[cause] - first->parks[cause])));
    return parks;
}

/* The compiler may emit one source line at several addresses, so sites are merged by location. */
static json_t *rank_trap_sites(const struct report_counters *counters) {
    json_auto_t *sites = json_object();
    for (int i = 0; i < TRAP_SITES; i++) {
        const struct trap_site *site = &counters->trap_sites[i];
        if (!site->count)
            continue;
        AUTO_FREE char *call = ESCAPE_ARRAY(site->call_name);
        json_t *frames = lookup_frames(site->address);
        json_t *entry = json_copy(json_array_get(frames, json_array_size(frames) - 1));
        AUTO_FREE char *key = format_string("%s\n%s\n%s", call, get_string(entry, "module"),
                                            get_string(entry, "location"));
        json_int_t count = get_integer(json_object_get(sites, key), "count") + site->count;
        set_fields(entry, "{ss sI}", "call", call, "count", count);
        json_object_set_new(sites, key, entry);
    }
    return sort_values_descending(sites, "count");
}

static json_t *add_verdict(json_t *report) {
    AUTO_FREE char *verdict = format_verdict(report);
    set_fields(report, "{ss}", "verdict", verdict);
    return report;
}

static json_t *create_empty_report(int pid, const char *reason) {
    json_t *report = document_create("report", pid, reason);
    set_fields(report, "{sn s[]}", "verdict", "pin_sites"); /* so that these keys come first */
    return report;
}

json_t *report_create_inactive(int pid, const char *reason) {
    return add_verdict(create_empty_report(pid, reason));
}

static json_t *create_report(int pid, const char *reason, const struct totals *first,
                             const struct totals *last, const struct report_counters *counters) {
    json_t *report = create_empty_report(pid, reason);
    set_fields(report, "{so sI sf si sb sb}", "pin_sites", pins_rank_sites(), "pins_lost",
               (json_int_t)counters->pins_lost, "elapsed_ms", get_elapsed_ms(first->now, last->now),
               "signal", 0, "cut_short", false, "live", false);
    set_fields(report, "{s{sI si si}}", "threads", "created",
               (json_int_t)(last->threads_started - first->threads_started), "peak",
               counters->peak_threads, "peak_bound", counters->peak_bound);
    uint32_t carrier_count = MAX(first->carriers, last->carriers);
    set_fields(report, "{s{si si si}}", "carriers", "parallelism", last->parallelism, "peak",
               MAX(counters->peak_carriers, (int)carrier_count), "spares_started",
               counters->spares_started);
    set_fields(report, "{sI so sI so}", "switches", (json_int_t)(last->switches - first->switches),
               "parks", count_parks_by_cause(first, last), "traps", (json_int_t)counters->traps,
               "trap_sites", rank_trap_sites(counters));
    return add_verdict(report);
}

json_t *report_create(int pid, const struct channel *channel) {
    AUTO_FREE char *reason = *channel->reason ? ESCAPE_ARRAY(channel->reason) : nullptr;
    const struct totals first = {.now = channel->began, .threads_started = 1};
    /* They are from the monitor's last sample, so they are stale after an exec or SIGKILL. */
    struct totals last = channel->totals;
    last.threads_started = MAX(last.threads_started, (uint64_t)channel->counters.peak_threads);
    json_t *report = create_report(pid, reason, &first, &last, &channel->counters);
    set_fields(report, "{si sb}", "signal", channel->fatal_signal, "cut_short",
               !channel->has_final_sample && !reason);
    return report;
}

json_t *report_collect(const struct target *target, struct request_parameters parameters) {
    struct report_counters *counters = XCNEW(struct report_counters);
    struct snapshot_totals totals;
    struct snapshot *snapshot = snapshot_request(target, REQUEST_REPORT, parameters, &totals);
    pins_initialize(totals.first.now);
    for (const struct message *message; (message = snapshot_read_message(snapshot));) {
        pins_handle_message(target->pid, message);
        if (message->type == MESSAGE_REPORT_COUNTERS)
            *counters = message->counters;
    }
    json_t *report = create_report(target->pid, nullptr, &totals.first, &totals.last, counters);
    set_fields(report, "{sb}", "live", true);
    free(counters);
    return report;
}
