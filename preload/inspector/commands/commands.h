/* commands.h: the subcommands, each in the file of its name. They return the exit status. */
#pragma once

#include "preload/inspector/commands/options.h"

typedef int command_function(const struct options *options);

command_function run_list_command, run_status_command, run_top_command, run_dump_command,
    run_report_command, run_profile_command, run_metrics_command, run_detach_command;
