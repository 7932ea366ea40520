#include "preload/inspector/analysis/pins.h"

#include "preload/inspector/analysis/advice.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/names.h"
#include "preload/inspector/output/pin_trace.h"
#include "preload/inspector/symbols/modules.h"
#include "preload/inspector/symbols/stacks.h"
#include "runtime/base/list.h"

constexpr nanos ONGOING_TRACE_DELAY = SECOND;

struct pin {
    struct link link;
    int carrier;
    nanos start_time;
    json_t *details;
    json_t *site;     /* the aggregate for the report */
    json_t *trace;    /* the aggregate of all pins that print the same trace */
    bool needs_trace; /* it is the first pin of `trace`, and has not been printed */
};

static struct {
    struct list open;
    json_t *sites, *traces;
    nanos start_time;
} pins;

void pins_initialize(nanos start_time) {
    pins.start_time = start_time;
    pins.sites = json_object();
    pins.traces = json_object();
}

static char *format_pin_reason(const struct thread_record *thread) {
    if (*thread->binding_reason) {
        AUTO_FREE char *cause = ESCAPE_ARRAY(thread->binding_reason);
        return format_string("bound by %s", cause);
    }
    if (thread->call < 0)
        return xstrdup("CPU-bound");
    AUTO_FREE char *call = format_call_name(thread);
    const char *type_name = get_descriptor_type_name(&thread->descriptor);
    AUTO_FREE char *subject =
        type_name ? format_string("%s on a %s", call, type_name) : xstrdup(call);
    AUTO_FREE char *cause = ESCAPE_ARRAY(thread->pin_reason);
    return *cause ? format_string("%s, because of %s", subject, cause) : xstrdup(subject);
}

static json_t *describe_pin(const struct thread_record *thread, const struct stack *stack) {
    AUTO_FREE char *reason = format_pin_reason(thread);
    AUTO_FREE char *name = ESCAPE_ARRAY(thread->name);
    AUTO_FREE char *descriptor = format_descriptor(&thread->descriptor);
    json_t *details = json_object();
    set_fields(details, "{ss ss? ss? ss? si ss si ss sO}", "reason", reason, "function",
               get_string(stack_get_user_frame(stack), "function"), "location",
               get_string(stack_get_user_frame(stack), "location"), "descriptor", descriptor,
               "thread", thread->id, "name", name, "carrier", thread->carrier, "advice",
               get_pin_advice(thread), "stack", stack->frames);
    return details;
}

static json_t *get_or_create_aggregate(json_t *aggregates, const char *key) {
    if (!json_object_get(aggregates, key))
        json_object_set_new(aggregates, key, json_object());
    return json_object_get(aggregates, key);
}

/* An aggregate keeps the details of its longest pin. */
static void add_to_aggregate(json_t *aggregate, const struct pin *pin, double length_ms) {
    if (length_ms >= get_number(aggregate, "longest_ms")) {
        json_object_update(aggregate, pin->details);
        set_fields(aggregate, "{sf}", "longest_ms", length_ms);
    }
    set_fields(aggregate, "{sI sf}", "count", get_integer(aggregate, "count") + 1, "total_ms",
               get_number(aggregate, "total_ms") + length_ms);
}

/* Each sample of a CPU-bound loop hits a different line, so its key is the function. */
static char *format_site_key(const json_t *details, bool is_cpu_bound) {
    const char *function = get_string(details, "function");
    const char *location = is_cpu_bound && function ? function : get_string(details, "location");
    return format_string("%s\n%s", get_string(details, "reason"), location ?: "");
}

static char *format_trace_key(const char *site, const struct stack *stack) {
    char *key = xstrdup(site);
    json_t *frame;
    items_for_each(frame, stack->frames) {
        if (!pin_trace_includes_stacks() || frame_index <= stack->user_frame_index)
            continue;
        AUTO_FREE char *prefix = key;
        key = format_string("%s\n%s", prefix, get_string(frame, "location"));
    }
    return key;
}

static void record_start(const struct thread_sample *sample) {
    const struct thread_record *thread = &sample->thread;
    const struct stack *stack = stack_resolve(&sample->stack);
    json_t *details = describe_pin(thread, stack);
    AUTO_FREE char *site = format_site_key(details, thread->call < 0 && !*thread->binding_reason);
    AUTO_FREE char *trace = format_trace_key(site, stack);
    struct pin *pin = XNEW(struct pin);
    *pin = (struct pin){.carrier = thread->carrier,
                        .start_time = MAX(thread->since, pins.start_time),
                        .details = details,
                        .needs_trace = !json_object_get(pins.traces, trace)};
    pin->site = get_or_create_aggregate(pins.sites, site);
    pin->trace = get_or_create_aggregate(pins.traces, trace);
    list_append(&pins.open, &pin->link);
}

static void trace_if_first(struct pin *pin, double length_ms, bool is_ongoing) {
    if (pin->needs_trace)
        pin_trace_print_first(pin->details, length_ms, is_ongoing);
    pin->needs_trace = false;
}

static void end_pin(struct pin *pin, nanos end_time) {
    double length_ms = get_elapsed_ms(pin->start_time, end_time);
    trace_if_first(pin, length_ms, false);
    add_to_aggregate(pin->site, pin, length_ms);
    add_to_aggregate(pin->trace, pin, length_ms);
    list_remove(&pins.open, &pin->link);
    json_decref(pin->details);
    free(pin);
}

static void record_end(const struct pin_end *end) {
    list_for_each(struct pin, pin, &pins.open)
        if (pin->carrier == end->carrier)
            end_pin(pin, end->at);
}

void pins_handle_message(int pid, const struct message *message) {
    if (message->type == MESSAGE_MODULE)
        module_add(pid, &message->module);
    else if (message->type == MESSAGE_THREAD)
        record_start(&message->sample);
    else if (message->type == MESSAGE_PIN_END)
        record_end(&message->pin_end);
}

void pins_trace_ongoing(nanos now) {
    list_for_each(struct pin, pin, &pins.open)
        if (now - pin->start_time >= ONGOING_TRACE_DELAY)
            trace_if_first(pin, get_elapsed_ms(pin->start_time, now), true);
}

void pins_end_all(nanos now) {
    list_for_each(struct pin, pin, &pins.open)
        end_pin(pin, now);
    json_auto_t *aggregates = sort_values_descending(pins.traces, "total_ms");
    json_t *aggregate;
    items_for_each(aggregate, aggregates)
        if (get_integer(aggregate, "count") > 1)
            pin_trace_print_repeats(aggregate);
}

json_t *pins_rank_sites(void) { return sort_values_descending(pins.sites, "total_ms"); }
