#include "preload/inspector/output/pin_trace.h"

#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/frames.h"

static struct {
    int pid;
    enum pin_trace_style style;
    bool as_json;
} config;

void pin_trace_configure(int pid, enum pin_trace_style style, bool as_json) {
    config.pid = pid;
    config.style = style;
    config.as_json = as_json;
}

bool pin_trace_includes_stacks(void) { return config.style == PIN_TRACE_FULL; }

static void print_first_text(FILE *out, const json_t *trace) {
    const char *descriptor = get_string(trace, "descriptor");
    AUTO_FREE char *site = format_frame(trace);
    fprintf(out, "vtshim: pinned %s%s: %s, in %s; thread %lld \"%s\", carrier %lld%s%s\n",
            FORMAT_DURATION(get_number(trace, "length_ms")),
            get_boolean(trace, "ongoing") ? " so far" : "", get_string(trace, "reason"), site,
            get_integer(trace, "thread"), get_string(trace, "name"), get_integer(trace, "carrier"),
            descriptor ? ", " : "", descriptor ?: "");
    print_frames(out, json_object_get(trace, "stack"), "vtshim:     ", SIZE_MAX);
}

static void print_repeats_text(FILE *out, const json_t *trace) {
    AUTO_FREE char *site = format_frame(trace);
    fprintf(out, "vtshim: pinned %lld times, %s in all: %s, in %s\n", get_integer(trace, "count"),
            FORMAT_DURATION(get_number(trace, "total_ms")), get_string(trace, "reason"), site);
}

static json_t *create_trace(const char *kind, json_t *details, bool with_stack) {
    json_t *trace = document_create(kind, config.pid, nullptr);
    json_object_update(trace, details);
    if (!with_stack)
        json_object_del(trace, "stack");
    return trace;
}

static void print_trace(const json_t *trace, void (*print_text)(FILE *, const json_t *)) {
    if (config.style == PIN_TRACE_OFF)
        return;
    (config.as_json ? document_print_json : print_text)(stderr, trace);
    fflush(stderr);
}

void pin_trace_print_first(json_t *details, double length_ms, bool is_ongoing) {
    json_auto_t *trace = create_trace("pin", details, pin_trace_includes_stacks());
    set_fields(trace, "{sf sb}", "length_ms", length_ms, "ongoing", is_ongoing);
    print_trace(trace, print_first_text);
}

void pin_trace_print_repeats(json_t *aggregate) {
    json_auto_t *trace = create_trace("repeated pin", aggregate, false);
    print_trace(trace, print_repeats_text);
}
