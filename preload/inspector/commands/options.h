/* options.h: parses the command line of a subcommand. */
#pragma once

#include "runtime/base/clock.h"

enum option_flag : int {
    OPTION_JSON = 1 << 8, /* the bits are above the characters that getopt_long returns */
    OPTION_CHILDREN = 1 << 9,
    OPTION_WATCH = 1 << 10,
    OPTION_CHECK = 1 << 11,
    OPTION_BY_NAME = 1 << 12,
    OPTION_COUNT = 1 << 13,
    OPTION_LIMIT = 1 << 14,
    OPTION_INTERVAL = 1 << 15,
    OPTION_SECONDS = 1 << 16,
    OPTION_PIN_THRESHOLD = 1 << 17,
    OPTION_CORE = 1 << 18,
};

constexpr nanos DEFAULT_DURATION = 10 * SECOND; /* of --seconds */

enum operands : uint8_t { NO_PID, ONE_PID, ANY_PIDS };

/* A value is zero if its option was not given. */
struct options {
    const char *command, *core_path;
    int *pids;
    int pid_count;
    bool needs_help, as_json, with_children, is_repeating, is_check, by_name;
    int count, limit;
    nanos duration, pin_threshold;
};

/* `argv[0]` is the subcommand's name, and `allowed_flags` a set of option_flag. Exits on errors. */
[[nodiscard]] struct options parse_options(int argc, char **argv, int allowed_flags,
                                           enum operands operands);

/* Exits unless `text` is a positive decimal number that fits an int. */
int parse_pid(const char *text);
