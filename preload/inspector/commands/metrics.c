/* metrics.c: `vtshim metrics`. */
#include "preload/inspector/analysis/statistics.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/prometheus.h"

static void print_document(const struct target *target,
                           [[maybe_unused]] const struct options *options) {
    json_auto_t *metrics = statistics_collect_metrics(target);
    document_print_json(stdout, metrics);
}

/* A process that does not answer is a metric, and must not cost the others theirs. */
int run_metrics_command(const struct options *options) {
    struct target_list list = select_targets(options);
    char **outputs = capture_outputs(list, options, print_document);
    json_t *processes = json_array();
    for (size_t i = 0; i < list.count; i++) {
        json_array_append_new(processes, outputs[i] ? json_loads(outputs[i], 0, nullptr)
                                                    : statistics_create_metrics(&list.targets[i]));
        free(outputs[i]);
    }
    free((void *)outputs);
    target_list_free(&list);
    json_auto_t *document = document_create_collection("metrics", processes);
    if (options->as_json)
        document_print_json(stdout, document);
    else
        prometheus_print(stdout, processes);
    return EXIT_SUCCESS;
}
