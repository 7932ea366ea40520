#include "preload/inspector/output/prometheus.h"

#include "runtime/base/common.h"

struct metric;
typedef void series_printer(FILE *out, const struct metric *metric, const json_t *process,
                            json_t *value);

struct metric {
    const char *name, *type, *help;
    series_printer *print_series;
    const char *field;    /* of the document; a process that lacks it has no series */
    const char *subfield; /* of that field, or of each value of a map */
    const char *label;    /* for the keys of a map; or a field that explains a nonzero scalar */
};

static void print_label(FILE *out, const char *name, const char *value) {
    fprintf(out, ",%s=\"", name);
    for (; *value; value++) /* it has no newline, since it has been through escape_string */
        fprintf(out, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
    fputc('"', out);
}

/* `label` may be nullptr. */
static void print_sample(FILE *out, const struct metric *metric, const char *suffix,
                         const json_t *process, const char *label, const char *label_value,
                         double value) {
    fprintf(out, "vtshim_%s%s{pid=\"%lld\"", metric->name, suffix, get_integer(process, "pid"));
    print_label(out, "program", get_string(process, "name"));
    if (label)
        print_label(out, label, label_value);
    fprintf(out, "} %.15g\n", value);
}

/* Documents hold milliseconds, and metrics seconds. */
static double get_value(const struct metric *metric, const json_t *value) {
    value = metric->subfield ? json_object_get(value, metric->subfield) : value;
    double number = json_is_true(value) ? 1 : json_number_value(value);
    return strstr(metric->name, "seconds") ? number / 1000 : number;
}

static void print_scalar(FILE *out, const struct metric *metric, const json_t *process,
                         json_t *value) {
    double number = get_value(metric, value);
    const char *label_value =
        metric->label && number ? get_string(process, metric->label) : nullptr;
    print_sample(out, metric, "", process, label_value ? metric->label : nullptr, label_value,
                 number);
}

static void print_map(FILE *out, const struct metric *metric, const json_t *process, json_t *map) {
    const char *key;
    json_t *value;
    json_object_foreach(map, key, value)
        print_sample(out, metric, "", process, metric->label, key, get_value(metric, value));
}

static void print_histogram(FILE *out, const struct metric *metric, const json_t *process,
                            json_t *histogram) {
    json_t *bucket;
    items_for_each(bucket, json_object_get(histogram, "buckets")) {
        AUTO_FREE char *limit = format_string("%.10g", get_number(bucket, "le_ms") / 1000);
        print_sample(out, metric, "_bucket", process, "le", limit, get_number(bucket, "count"));
    }
    print_sample(out, metric, "_bucket", process, "le", "+Inf", get_number(histogram, "count"));
    print_sample(out, metric, "_sum", process, nullptr, nullptr,
                 get_number(histogram, "sum_ms") / 1000);
    print_sample(out, metric, "_count", process, nullptr, nullptr, get_number(histogram, "count"));
}

/* clang-format off */
static const struct metric metrics[] = {
    {"active", "gauge", "Whether the process runs on virtual threads.",
     print_scalar, "active", nullptr, nullptr},
    {"responding", "gauge", "Whether an active process answered the request for its metrics.",
     print_scalar, "responding", nullptr, nullptr},
    {"fallbacks_total", "counter", "1 if the process has fallen back or has skipped activation.",
     print_scalar, "fallbacks", nullptr, "reason"},
    {"threads", "gauge", "Virtual threads by state.",
     print_map, "threads", nullptr, "state"},
    {"bound_threads", "gauge", "Threads that keep a kernel thread for life.",
     print_scalar, "bound", nullptr, nullptr},
    {"threads_created_total", "counter", "Virtual threads created.",
     print_scalar, "threads_created", nullptr, nullptr},
    {"carriers", "gauge", "Kernel threads in the pool, spares included.",
     print_scalar, "carriers", "started", nullptr},
    {"spare_carriers", "gauge", "Idle carriers that have no slot.",
     print_scalar, "carriers", "spares", nullptr},
    {"parallelism", "gauge", "Threads that can run at once without a pin.",
     print_scalar, "carriers", "parallelism", nullptr},
    {"switches_total", "counter", "Switches between virtual threads.",
     print_scalar, "switches", nullptr, nullptr},
    {"pins_total", "counter", "Times that a thread made its carrier give up its slot.",
     print_map, "pins", "count", "reason"},
    {"pinned_seconds_total", "counter", "Sampled time for which threads were pinned or bound.",
     print_map, "pins", "total_ms", "reason"},
    {"scheduling_delay_seconds", "histogram", "From runnable to running, timed during requests.",
     print_histogram, "delay_histogram", nullptr, nullptr},
};
/* clang-format on */

void prometheus_print(FILE *out, const json_t *processes) {
    for (const struct metric *metric = metrics; metric < metrics + ARRAY_LENGTH(metrics);
         metric++) {
        fprintf(out, "# HELP vtshim_%s %s\n# TYPE vtshim_%s %s\n", metric->name, metric->help,
                metric->name, metric->type);
        json_t *process;
        items_for_each(process, processes)
            if (json_object_get(process, metric->field))
                metric->print_series(out, metric, process, json_object_get(process, metric->field));
    }
}
