#include "preload/inspector/analysis/verdict.h"

char *format_verdict(const json_t *report) {
    if (get_string(report, "reason"))
        return format_string("No gain: the program runs on kernel threads, because %s.",
                             get_string(report, "reason"));
    const json_t *threads = json_object_get(report, "threads");
    long long thread_count = get_integer(threads, "peak");
    long long carrier_count = get_integer(json_object_get(report, "carriers"), "peak");
    return format_string("Not compared (see vtshim ab): at most %lld thread%s, %lld of them bound, "
                         "and %lld carrier%s.",
                         thread_count, get_plural_suffix(thread_count),
                         get_integer(threads, "peak_bound"), carrier_count,
                         get_plural_suffix(carrier_count));
}
