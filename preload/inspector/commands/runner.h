/*
 * runner.h: runs a command on the processes that its options select.
 *
 * Several targets each get a forked inspector: symbol caches are global, a request enters the
 * target's network namespace, any error exits, and timed requests must cover the same interval.
 */
#pragma once

#include "preload/inspector/commands/options.h"
#include "preload/inspector/transport/target_list.h"

/* Prints to stdout, and exits on any error. */
typedef void target_printer(const struct target *target, const struct options *options);

/* The given pids, with descendants if --children; or without pids, all. Exits on a wrong pid. */
[[nodiscard]] struct target_list select_targets(const struct options *options);

/* Returns each target's output, or nullptr where `print` failed. The caller frees all of it. */
[[nodiscard]] char **capture_outputs(struct target_list list, const struct options *options,
                                     target_printer *print);

/* Prints and frees `outputs`, with `separator` between them. Returns the exit status. */
[[nodiscard]] int print_outputs(char **outputs, size_t count, const char *separator);

/*
 * For a command that takes one pid. Prints for each target in `list`, with `separator` between
 * texts. Returns the exit status, for which a descendant that has exited meanwhile is no failure.
 */
[[nodiscard]] int print_for_targets(struct target_list list, const struct options *options,
                                    target_printer *print, const char *separator);

/* The same, for select_targets(options). */
[[nodiscard]] int print_for_selection(const struct options *options, target_printer *print,
                                      const char *separator);

/* Prints one line, or one document of the command's kind, that says why `target` is inactive. */
void print_inactive_target(const struct target *target, const struct options *options);

/*
 * For a command that needs virtual threads. An inactive `target` is an error, except under
 * --children, where it is printed and true is returned.
 */
[[nodiscard]] bool skip_inactive_target(const struct target *target, const struct options *options);
