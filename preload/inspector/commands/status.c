/* status.c: `vtshim status`. */
#include "preload/inspector/analysis/statistics.h"
#include "preload/inspector/base/duration.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"

#include <unistd.h>

static void print_list(const json_t *array) {
    json_t *item;
    items_for_each(item, array) {
        if (json_is_string(item))
            printf("%s%s", item_index ? ", " : "", json_string_value(item));
        else
            printf("%s%lld", item_index ? " " : "", json_integer_value(item));
    }
    putchar('\n');
}

static void print_delay(const json_t *delay) {
    if (get_integer(delay, "samples"))
        printf("delay     p50 %s, p99 %s, from %lld wake-ups\n",
               FORMAT_DURATION(get_number(delay, "p50_ms")),
               FORMAT_DURATION(get_number(delay, "p99_ms")), get_integer(delay, "samples"));
    else
        puts("delay     no thread woke during the measurement");
}

static void print_text(const json_t *status) {
    constexpr double MIB = 1 << 20;
    json_t *threads = json_object_get(status, "threads");
    const json_t *carriers = json_object_get(status, "carriers");
    const json_t *stacks = json_object_get(status, "stacks");
    printf("Process %lld runs on virtual threads\ndoors     ", get_integer(status, "pid"));
    print_list(json_object_get(status, "doors"));
    printf("threads   %lld (%lld bound, %lld created so far): ", sum_counts(threads),
           get_integer(status, "bound"), get_integer(status, "threads_created"));
    print_counts(stdout, threads);
    printf("carriers  %lld for %lld slots; %lld idle spares\nqueues    ",
           get_integer(carriers, "started"), get_integer(carriers, "slots"),
           get_integer(carriers, "spares"));
    print_list(json_object_get(status, "queues"));
    printf("switches  %lld, with %lld steals\n", get_integer(status, "switches"),
           get_integer(status, "steals"));
    print_delay(json_object_get(status, "scheduling_delay"));
    printf("waiting   %lld descriptors in the poller, %lld timers\n",
           get_integer(status, "poller_registrations"), get_integer(status, "timers"));
    printf("stacks    %.1f MiB in use, %.0f MiB of address space\n",
           get_number(stacks, "in_use_bytes") / MIB, get_number(stacks, "reserved_bytes") / MIB);
}

static void print_status(const struct target *target, const struct options *options) {
    if (!target->monitor_tid) {
        print_inactive_target(target, options);
        return;
    }
    json_auto_t *status = statistics_collect(target);
    if (options->as_json)
        document_print_json(stdout, status);
    else
        print_text(status);
}

/* The parent of a pre-forking server never starts a thread, and that is no fault. */
static bool is_healthy(struct target_list list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.targets[i].has_fallen_back)
            return false;
    return target_list_count_active(list);
}

int run_status_command(const struct options *options) {
    constexpr unsigned REPEAT_INTERVAL_SECONDS = 1;
    for (;;) {
        struct target_list list = select_targets(options);
        int status = print_for_targets(list, options, print_status, "\n");
        bool has_failed_check = options->is_check && (status || !is_healthy(list));
        target_list_free(&list);
        if (has_failed_check)
            return EXIT_FAILURE;
        if (!options->is_repeating)
            return status;
        if (!options->as_json)
            putchar('\n');
        flush_stdout();
        sleep(REPEAT_INTERVAL_SECONDS);
    }
}
