#include "preload/inspector/commands/watcher.h"

#include "preload/inspector/analysis/pins.h"
#include "preload/inspector/analysis/report.h"
#include "preload/inspector/commands/options.h"
#include "preload/inspector/output/chrome_trace.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/file.h"
#include "preload/inspector/output/pin_trace.h"
#include "preload/inspector/output/report_text.h"
#include "preload/inspector/transport/channel.h"
#include "runtime/base/log.h"

#include <unistd.h>

constexpr int POLL_INTERVAL_MS = 250;
constexpr unsigned INACTIVE_REPORT_TIMEOUT_SECONDS = 5;

struct watcher_options {
    int pid;
    bool is_forked, as_json;
    enum pin_trace_style style;
    const char *report_pattern, *trace_pattern;
};

static void drain_channel(struct channel *channel, int pid) {
    for (const struct message *message; (message = channel_read_message(channel));)
        pins_handle_message(pid, message);
}

static struct output_file open_output(const struct watcher_options *options, const char *pattern) {
    return output_file_open(pattern, options->pid, options->is_forked);
}

static void write_report(struct output_file *output, const json_t *report, bool as_json) {
    if (output->stream)
        (as_json ? document_print_json : report_print_text)(output->stream, report);
    output_file_close(output);
}

/* Reads the channel until the process closes it, and then writes the output files. */
static void watch_process(const struct watcher_options *options) {
    struct channel *channel = channel_map();
    struct output_file report = open_output(options, options->report_pattern);
    struct output_file trace = open_output(options, options->trace_pattern);
    if (options->style == PIN_TRACE_OFF && report.stream != stderr && trace.stream != stderr)
        log_release_stderr_pipe();
    pin_trace_configure(options->pid, options->style, options->as_json);
    pins_initialize(channel->began);
    while (channel_wait(POLL_INTERVAL_MS)) {
        /* Read before draining: every pin that ended before `now` is then in the ring. */
        nanos now = load_relaxed(&channel->totals.now);
        drain_channel(channel, options->pid);
        pins_trace_ongoing(now);
    }
    drain_channel(channel, options->pid);
    pins_end_all(channel->totals.now);
    write_report(&report, report_create(options->pid, channel), options->as_json);
    if (trace.stream)
        chrome_trace_print(trace.stream, options->pid, channel);
    output_file_close(&trace);
}

/* The process waits for the watcher to exit, so SIGALRM limits how long a write can block. */
static void report_inactive_process(const struct watcher_options *options, const char *reason) {
    sigset_t alarm_set;
    sigemptyset(&alarm_set);
    sigaddset(&alarm_set, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarm_set, nullptr);
    alarm(INACTIVE_REPORT_TIMEOUT_SECONDS);
    struct output_file report = open_output(options, options->report_pattern);
    write_report(&report, report_create_inactive(options->pid, reason), options->as_json);
}

static enum pin_trace_style parse_trace_style(const char *text) {
    if (!strcmp(text, "full"))
        return PIN_TRACE_FULL;
    return !strcmp(text, "short") ? PIN_TRACE_SHORT : PIN_TRACE_OFF;
}

bool run_watcher(int argc, char **argv) {
    enum { PID = 1, ORIGIN, FORMAT, STYLE, REPORT, TRACE, LOG, REASON };
    /* A trace is one write, so that it does not interleave with the program's output. */
    static char stderr_buffer[64 << 10];
    if (argc <= LOG)
        return false;
    setvbuf(stderr, stderr_buffer, _IOFBF, sizeof stderr_buffer);
    struct watcher_options options = {
        .pid = parse_pid(argv[PID]),
        .is_forked = !strcmp(argv[ORIGIN], "forked"),
        .as_json = !strcmp(argv[FORMAT], "json"),
        .style = parse_trace_style(argv[STYLE]),
        .report_pattern = argv[REPORT],
        .trace_pattern = argv[TRACE],
    };
    log_set_destination(argv[LOG], options.pid);
    if (argv[REASON])
        report_inactive_process(&options, argv[REASON]);
    else
        watch_process(&options);
    return true;
}
