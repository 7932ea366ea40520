/* report.c: `vtshim report`. */
#include "preload/inspector/analysis/report.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/report_text.h"

static void print_report(const struct target *target, const struct options *options) {
    if (skip_inactive_target(target, options))
        return;
    json_auto_t *report = report_collect(
        target, (struct request_parameters){.duration = options->duration ?: DEFAULT_DURATION,
                                            .pin_threshold = options->pin_threshold});
    (options->as_json ? document_print_json : report_print_text)(stdout, report);
}

int run_report_command(const struct options *options) {
    return print_for_selection(options, print_report, "\n");
}
