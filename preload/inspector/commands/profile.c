/* profile.c: `vtshim profile`. */
#include "preload/inspector/analysis/profile.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"
#include "preload/inspector/output/folded.h"

static void print_profile(const struct target *target, const struct options *options) {
    if (!target->monitor_tid && options->with_children && !options->as_json)
        return; /* a flame graph tool would reject any other line */
    if (skip_inactive_target(target, options))
        return;
    json_auto_t *profile =
        profile_collect(target, options->duration ?: DEFAULT_DURATION, options->by_name);
    (options->as_json ? document_print_json : folded_print)(stdout, profile);
}

int run_profile_command(const struct options *options) {
    return print_for_selection(options, print_profile, "");
}
