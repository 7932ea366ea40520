#include "preload/inspector/output/report_text.h"

#include "preload/inspector/base/duration.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/frames.h"

constexpr size_t MAX_SITES_SHOWN = 20;
constexpr size_t MAX_FRAMES_SHOWN = 6;

static void print_pin_site(FILE *out, const json_t *site, size_t rank) {
    AUTO_FREE char *location = format_frame(site);
    const char *descriptor = get_string(site, "descriptor");
    fprintf(out, "\n%2zu. %s, in %s\n", rank, get_string(site, "reason"), location);
    fprintf(out, "    %s in %lld pin%s; the longest %s, in thread \"%s\"%s%s\n",
            FORMAT_DURATION(get_number(site, "total_ms")), get_integer(site, "count"),
            get_plural_suffix(get_integer(site, "count")),
            FORMAT_DURATION(get_number(site, "longest_ms")), get_string(site, "name"),
            descriptor ? ", on " : "", descriptor ?: "");
    print_frames(out, json_object_get(site, "stack"), "        ", MAX_FRAMES_SHOWN);
    fprintf(out, "    %s\n", get_string(site, "advice"));
}

static void print_trap_site(FILE *out, const json_t *site, size_t rank) {
    AUTO_FREE char *location = format_frame(site);
    fprintf(out, "%2zu. %lld of %s, in %s\n", rank, get_integer(site, "count"),
            get_string(site, "call"), location);
}

static void print_sites(FILE *out, const json_t *sites, const char *title,
                        void (*print_site)(FILE *, const json_t *, size_t)) {
    size_t count = json_array_size(sites);
    fprintf(out, "\n%s:%s\n", title, count ? "" : " none");
    for (size_t i = 0; i < MIN(count, MAX_SITES_SHOWN); i++)
        print_site(out, json_array_get(sites, i), i + 1);
    if (count > MAX_SITES_SHOWN)
        fprintf(out, "and %zu more, which the JSON format lists\n", count - MAX_SITES_SHOWN);
}

void report_print_text(FILE *out, const json_t *report) {
    const json_t *threads = json_object_get(report, "threads");
    const json_t *carriers = json_object_get(report, "carriers");
    fprintf(out, "vtshim report on process %lld\n%s\n", get_integer(report, "pid"),
            get_string(report, "verdict"));
    if (!threads)
        return;
    fprintf(out, "\ntime      %s %s", FORMAT_DURATION(get_number(report, "elapsed_ms")),
            get_boolean(report, "live") ? "of a running process" : "from the first thread");
    if (get_integer(report, "signal"))
        fprintf(out, " to death by signal %lld", get_integer(report, "signal"));
    if (get_boolean(report, "cut_short"))
        fputs(" to an exec or SIGKILL", out);
    fprintf(out, "\nthreads   %lld created, at most %lld at once, at most %lld bound\n",
            get_integer(threads, "created"), get_integer(threads, "peak"),
            get_integer(threads, "peak_bound"));
    fprintf(out, "carriers  %lld in parallel, at most %lld with spares; %lld spares started\n",
            get_integer(carriers, "parallelism"), get_integer(carriers, "peak"),
            get_integer(carriers, "spares_started"));
    fputs("parks     ", out);
    print_counts(out, json_object_get(report, "parks"));
    print_sites(out, json_object_get(report, "pin_sites"), "Pin sites, by total time",
                print_pin_site);
    if (get_integer(report, "pins_lost"))
        fprintf(out, "\n%lld pins came too fast to be recorded.\n",
                get_integer(report, "pins_lost"));
    print_sites(out, json_object_get(report, "trap_sites"), "Calls that took the slow trap",
                print_trap_site);
}
