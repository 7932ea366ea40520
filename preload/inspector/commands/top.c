/* top.c: `vtshim top`. */
#include "preload/inspector/analysis/usage.h"
#include "preload/inspector/analysis/waits.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"

#include <sys/ioctl.h>
#include <unistd.h>

constexpr int DEFAULT_LIMIT = 20;
constexpr int LINES_AROUND_ROWS = 4;
/* Long lines are truncated while a screen is drawn, since wrapping would scroll it. */
#define BEGIN_SCREEN "\033[H\033[J\033[?7l"
#define END_SCREEN "\033[?7h"

static void print_times(const json_t *row) {
    bool has_delay = json_is_number(json_object_get(row, "delay_ms"));
    printf("%6.1f %8s %8s  ", get_number(row, "cpu_percent"),
           FORMAT_DURATION(get_number(row, "cpu_total_ms")),
           has_delay ? FORMAT_DURATION(get_number(row, "delay_ms")) : "-");
}

static void print_threads(const json_t *threads) {
    printf("%9s  %-15s %6s %8s %8s  %-8s  %s\n", "ID", "NAME", "CPU%", "TIME", "DELAY", "STATE",
           "WAITS FOR");
    json_t *thread;
    items_for_each(thread, threads) {
        const json_t *wait = json_object_get(thread, "waits");
        AUTO_FREE char *wait_text = wait ? format_wait(wait) : nullptr;
        printf("%9lld  %-15s ", get_integer(thread, "id"), get_string(thread, "name"));
        print_times(thread);
        printf("%-8s  %s\n", get_string(thread, "state"), wait_text ?: "-");
    }
}

static void print_groups(const json_t *groups) {
    printf("%9s  %-15s %6s %8s %8s  %s\n", "THREADS", "NAME", "CPU%", "TIME", "DELAY", "STATES");
    json_t *group;
    items_for_each(group, groups) {
        printf("%9lld  %-15s ", get_integer(group, "thread_count"), get_string(group, "name"));
        print_times(group);
        print_counts(stdout, json_object_get(group, "states"));
    }
}

static void print_usage(const struct target *target, const struct options *options) {
    if (skip_inactive_target(target, options))
        return;
    json_auto_t *usage = usage_collect(target, options->duration, options->limit, options->by_name);
    if (options->as_json) {
        document_print_json(stdout, usage);
        return;
    }
    long long thread_count = get_integer(usage, "thread_count");
    printf("Process %d \"%s\": %.1f%% CPU over %s; %lld thread%s: ", target->pid,
           get_string(usage, "name"), get_number(usage, "cpu_percent"),
           FORMAT_DURATION(get_number(usage, "elapsed_ms")), thread_count,
           get_plural_suffix(thread_count));
    print_counts(stdout, json_object_get(usage, "states"));
    if (options->by_name)
        print_groups(json_object_get(usage, "groups"));
    else
        print_threads(json_object_get(usage, "threads"));
    if (get_integer(usage, "omitted"))
        printf("and %lld more\n", get_integer(usage, "omitted"));
}

/* The rows for each active target, such that all fit the terminal. */
static int compute_row_limit(struct target_list list) {
    struct winsize window = {};
    int active_count = target_list_count_active(list);
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) || !window.ws_row || !active_count)
        return DEFAULT_LIMIT;
    int free_lines = window.ws_row - 2 * ((int)list.count - active_count);
    return MAX(free_lines / active_count - LINES_AROUND_ROWS, 1);
}

static int print_refresh(struct options options, bool is_first) {
    bool is_screen = !options.as_json && isatty(STDOUT_FILENO);
    struct target_list list = select_targets(&options);
    if (!target_list_count_active(list) &&
        options.with_children) /* nothing would wait for the interval */
        exit_with_error("neither process %d nor a descendant has virtual threads", *options.pids);
    options.limit = options.limit ?: is_screen ? compute_row_limit(list) : DEFAULT_LIMIT;
    char **outputs = capture_outputs(list, &options, print_usage);
    const char *separator = options.as_json ? "" : "\n";
    is_screen = is_screen && (list.count > 1 || *outputs); /* otherwise the error stays visible */
    fputs(is_screen ? BEGIN_SCREEN : is_first ? "" : separator, stdout);
    int status = print_outputs(outputs, list.count, separator);
    fputs(is_screen ? END_SCREEN : "", stdout);
    target_list_free(&list);
    return status;
}

int run_top_command(const struct options *options) {
    int status = EXIT_SUCCESS;
    for (long done_count = 0; !options->count || done_count < options->count; done_count++) {
        status = print_refresh(*options, !done_count);
        flush_stdout();
        if (status && !options->with_children) /* a server's children come and go */
            break;
    }
    return status;
}
