/* list.c: `vtshim list`. */
#include "preload/inspector/base/procfs.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/runner.h"
#include "preload/inspector/output/document.h"

static json_t *describe_process(const struct target *target) {
    AUTO_FREE char *name = procfs_read_name(target->pid);
    json_t *process = document_create("process", target->pid, target->inactive_reason);
    set_fields(process, "{ss si si}", "name", name, "parent", target->parent_pid, "depth",
               target->depth);
    return process;
}

static void print_text(const json_t *processes) {
    if (!json_array_size(processes)) {
        puts("No process that you may inspect runs with vtshim.");
        return;
    }
    printf("%8s  %-24s %s\n", "PID", "PROGRAM", "MODE");
    json_t *process;
    items_for_each(process, processes) {
        int depth = (int)get_integer(process, "depth");
        const char *reason = get_string(process, "reason");
        AUTO_FREE char *branch =
            format_string("%*s%s", 3 * depth, depth ? "\\_ " : "", get_string(process, "name"));
        printf("%8lld  %-24s %s%s%s\n", get_integer(process, "pid"), branch,
               get_string(process, "mode"), reason ? ": " : "", reason ?: "");
    }
}

int run_list_command(const struct options *options) {
    struct target_list list = select_targets(options);
    json_t *processes = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(processes, describe_process(&list.targets[i]));
    target_list_free(&list);
    json_auto_t *document = document_create_collection("list", processes);
    if (options->as_json)
        document_print_json(stdout, document);
    else
        print_text(processes);
    return EXIT_SUCCESS;
}
