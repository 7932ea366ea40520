/* log.h: error messages on stderr. */
#pragma once

#include <stdlib.h>

/*
 * If stderr is a pipe, its reader may be waiting for the program to close it, as daemons do. This
 * closes the inspector's write end. log_error reopens it.
 */
void log_release_stderr_pipe(void);

/* Prints one line with the prefix "vtshim: ". */
[[gnu::format(printf, 1, 2)]] void log_error(const char *format, ...);
#define exit_with_error(...) (log_error(__VA_ARGS__), exit(EXIT_FAILURE))

/* For a mistake in the arguments. */
constexpr int EXIT_USAGE = 2;
#define exit_with_usage_error(...) (log_error(__VA_ARGS__), exit(EXIT_USAGE))

[[noreturn]] void exit_out_of_memory(void);

/* Exits with an error if any write to stdout has failed. */
void flush_stdout(void);
