/*
 * vtshim-inspector: unwinds, symbolizes and prints what the runtime has copied out of a process.
 *
 * Each directory includes only those above it in this list:
 *
 *   base/       error messages, strings, durations, JSON values, procfs
 *   transport/  finds processes, and reads from a socket, shared memory or a core file
 *   symbols/    loaded modules, unwinding and symbolization
 *   output/     text and JSON forms, and output files
 *   analysis/   turns messages into dumps, statistics, profiles, pin sites and reports
 *   commands/   one file for each subcommand, and option parsing
 *
 * A new subcommand is a file in commands/ and a row in `commands` below.
 */
#include "preload/inspector/base/strings.h"
#include "preload/inspector/commands/commands.h"
#include "preload/inspector/commands/watcher.h"
#include "runtime/base/common.h"

#include <libelf.h>
#include <locale.h>

static const struct command {
    const char *name, *synopsis;
    int allowed_flags; /* besides OPTION_JSON */
    enum operands operands;
    command_function *run;
} commands[] = {
    {"list", "", 0, NO_PID, run_list_command},
    {"status", " [--children] [--check] [--watch] PID",
     OPTION_CHILDREN | OPTION_CHECK | OPTION_WATCH, ONE_PID, run_status_command},
    {"top", " [--children] [--by-name] [--count N] [--interval SECONDS] [--limit N] PID",
     OPTION_CHILDREN | OPTION_BY_NAME | OPTION_COUNT | OPTION_INTERVAL | OPTION_LIMIT, ONE_PID,
     run_top_command},
    {"dump", " [--children] PID | --core FILE", OPTION_CHILDREN | OPTION_CORE, ONE_PID,
     run_dump_command},
    {"report", " [--children] [--seconds N] [--pin-threshold TIME] PID",
     OPTION_CHILDREN | OPTION_SECONDS | OPTION_PIN_THRESHOLD, ONE_PID, run_report_command},
    {"profile", " [--children] [--by-name] [--seconds N] PID",
     OPTION_CHILDREN | OPTION_BY_NAME | OPTION_SECONDS, ONE_PID, run_profile_command},
    {"metrics", " [--children] [PID...]", OPTION_CHILDREN, ANY_PIDS, run_metrics_command},
    {"detach", " [--children] PID", OPTION_CHILDREN, ONE_PID, run_detach_command},
};

static int run_command(const struct command *command, int argc, char **argv) {
    int status = EXIT_SUCCESS;
    struct options options =
        parse_options(argc, argv, command->allowed_flags | OPTION_JSON, command->operands);
    if (options.needs_help)
        printf("usage: vtshim %s [--json]%s\n", command->name, command->synopsis);
    else
        status = command->run(&options);
    free(options.pids);
    flush_stdout();
    return status;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    setlocale(LC_CTYPE, "C.UTF-8"); /* otherwise escape_string escapes all but ASCII */
    unsetenv("DEBUGINFOD_URLS");    /* otherwise libdw downloads debug information */
    xmalloc_set_program_name("vtshim");
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        if (!strcmp(name, commands[i].name))
            return run_command(&commands[i], argc - 1, argv + 1);
    if (!strcmp(name, "watch") && run_watcher(argc - 1, argv + 1))
        return EXIT_SUCCESS;
    exit_with_usage_error("vtshim-inspector is run by the vtshim command; see vtshim --help");
}
