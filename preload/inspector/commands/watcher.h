/*
 * watcher.h: the process that the library starts for a report, pin traces or an event trace. Its
 * command line is internal; see preload/inspector_launch.c.
 *
 *   watch PID first|forked text|json off|short|full REPORT TRACE LOG [REASON]
 *
 * REPORT and TRACE are path patterns, or empty. LOG is the destination of error messages. With
 * REASON, the process has skipped activation.
 */
#pragma once

/* `argv[0]` is "watch". Returns false if arguments are missing. */
[[nodiscard]] bool run_watcher(int argc, char **argv);
