/* file.h: the files named by VTSHIM_REPORT and VTSHIM_TRACE. Each logs at most one error. */
#pragma once

#include <stdio.h>

struct output_file {
    FILE *stream; /* nullptr if the pattern is empty, or the file cannot be created */
    char *path;
};

/*
 * "%p" in `pattern` expands to `pid`. ".PID" is appended if another watcher has locked the file, if
 * the process wrote it before an exec, or if the process was forked from an observed one
 * (`is_forked`) and `pattern` has no "%p".
 */
[[nodiscard]] struct output_file output_file_open(const char *pattern, int pid, bool is_forked);
void output_file_close(struct output_file *output);
