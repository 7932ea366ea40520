/* log.h: messages for the user. */
#pragma once

#include "runtime/base/text.h"

constexpr int LOG_DESTINATION_SIZE = 4096;

/*
 * `destination` is "stderr", "syslog" or a path, in which "%p" stands for the process id. A
 * relative path starts from the present directory. `pid` is the process that messages are about,
 * or zero for the one that logs them.
 */
void log_set_destination(const char *destination, int pid);
/* "stderr", "syslog" or an absolute path. */
const char *log_get_destination(void);
bool log_goes_to_stderr(void);
/* The system calls that a message to a file or to syslog needs. The list ends with -1. */
const int *log_get_calls(void);

/* Logs "vtshim: " and the strings as one line; on stderr if the destination cannot be written. */
#define log_message(...) log_parts((const char *const[]){__VA_ARGS__, nullptr})
void log_parts(const char *const parts[]);

/* Tells the user, once in a process, that the gain is gone. */
void log_using_kernel_threads(const char *reason);

/* For a broken invariant of our own. */
#define log_fatal(...) (log_message("internal error: ", __VA_ARGS__), __builtin_trap())
