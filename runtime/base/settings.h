/* settings.h: the VTSHIM_ environment variables. They are read once, before any thread exists. */
#pragma once

#include "runtime/base/clock.h"

constexpr int MAX_SLOTS = 1024;
constexpr int MAX_THREADS = 4000000;
constexpr int SETTING_TEXT_SIZE = 4096;

enum guard_style { GUARDS_AUTO, GUARDS_MPROTECT };
enum pin_trace_style { PIN_TRACE_OFF, PIN_TRACE_SHORT, PIN_TRACE_FULL };
enum report_format { FORMAT_TEXT, FORMAT_JSON };

/* A count of zero stands for a default that depends on the machine. */
struct settings {
    int64_t carriers, max_carriers, min_runnable, max_threads;
    nanos keepalive, pin_threshold;
    int64_t disable, help, patch;
    int64_t guards, trace_pinned, format; /* the enums above */
    char only[SETTING_TEXT_SIZE], report[SETTING_TEXT_SIZE], trace[SETTING_TEXT_SIZE];
    char log[SETTING_TEXT_SIZE];
};
extern struct settings settings;

/* Starts from the defaults, and logs one line about each entry that it cannot use. */
void settings_read(char *const environment[]);
void settings_print_help(void);

/* Reads a TIME, as in "20ms". Returns -1 if `text` is none. */
nanos settings_parse_duration(const char *text);

/* Whether VTSHIM_ONLY lets us act on the program at this path. */
bool settings_select_program(const char *path);
