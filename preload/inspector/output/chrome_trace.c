/* The trace is printed without Jansson: it is large, and has no user text to escape. */
#include "preload/inspector/output/chrome_trace.h"

#include "preload/inspector/output/document.h"
#include "preload/inspector/output/names.h"

#include <inttypes.h>

#define EVENT_NAME(name, ...) #name,
static const char *const event_names[] = {EVENTS(EVENT_NAME)};

static void print_arguments(FILE *out, struct event_record record) {
    if (record.event == EVENT_park && (unsigned)record.detail < PARK_CAUSES)
        fprintf(out, "\"args\":{\"id\":%d,\"cause\":\"%s\"}", record.id,
                park_cause_names[record.detail]);
    else
        fprintf(out, "\"args\":{\"id\":%d,\"detail\":%d}", record.id, record.detail);
}

/*
 * Each carrier is a track, on which a slice is a mounted thread and the rest are instants.
 * Perfetto ends a slice only with an event of the same name and the same category.
 */
static void print_event(FILE *out, int pid, struct event_record record, nanos origin) {
    nanos timestamp = MAX(record.at - origin, 0);
    fprintf(out, ",\n{\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03" PRId64 ",", pid, record.carrier,
            timestamp / MICROSECOND, timestamp % MICROSECOND);
    if (record.event == EVENT_mount || record.event == EVENT_unmount)
        fprintf(out, "\"ph\":\"%c\",\"cat\":\"mount\",\"name\":\"thread %d\",",
                record.event == EVENT_mount ? 'B' : 'E', record.id);
    else
        fprintf(out, "\"ph\":\"i\",\"s\":\"t\",\"cat\":\"event\",\"name\":\"%s\",",
                event_names[record.event]);
    print_arguments(out, record);
    fputc('}', out);
}

void chrome_trace_print(FILE *out, int pid, const struct channel *channel) {
    uint64_t count = channel->event_count;
    uint64_t dropped = count - MIN(count, RECORDED_EVENTS);
    fprintf(out,
            "{\"traceEvents\":[\n{\"pid\":%d,\"ph\":\"M\",\"name\":\"process_name\","
            "\"args\":{\"name\":\"vtshim carriers (%" PRIu64 " earlier events dropped)\"}}",
            pid, dropped);
    for (uint64_t i = dropped; i < count && !ferror(out); i++) {
        struct event_record record = channel->events[i % RECORDED_EVENTS];
        if (record.at && record.event < EVENT_KINDS)
            print_event(out, pid, record, channel->began);
    }
    /* Last, because older versions of Perfetto stop at a field that they do not know. */
    fprintf(out, "\n],\"version\":%d,\"pid\":%d,\"dropped\":%" PRIu64 ",\"kind\":\"trace\"}\n",
            DOCUMENT_VERSION, pid, dropped);
}
