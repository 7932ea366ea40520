#include "preload/inspector/commands/options.h"

#include "preload/inspector/base/strings.h"
#include "runtime/base/settings.h"

#include <getopt.h>
#include <limits.h>

constexpr size_t MAX_QUOTED_LENGTH = 100;
#define QUOTE(text) escape_string(text, MAX_QUOTED_LENGTH)

static const struct option long_options[] = {
    {"json", no_argument, nullptr, OPTION_JSON},
    {"children", no_argument, nullptr, OPTION_CHILDREN},
    {"watch", no_argument, nullptr, OPTION_WATCH},
    {"check", no_argument, nullptr, OPTION_CHECK},
    {"by-name", no_argument, nullptr, OPTION_BY_NAME},
    {"count", required_argument, nullptr, OPTION_COUNT},
    {"limit", required_argument, nullptr, OPTION_LIMIT},
    {"interval", required_argument, nullptr, OPTION_INTERVAL},
    {"seconds", required_argument, nullptr, OPTION_SECONDS},
    {"pin-threshold", required_argument, nullptr, OPTION_PIN_THRESHOLD},
    {"core", required_argument, nullptr, OPTION_CORE},
    {"help", no_argument, nullptr, 'h'},
    {},
};

/* Returns zero unless `text` is a positive number. A pid file may leave space or a CR around it. */
static int parse_positive(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    return end[strspn(end, " \t\r\n")] || number <= 0 || number > INT_MAX ? 0 : (int)number;
}

int parse_pid(const char *text) {
    if (!parse_positive(text))
        exit_with_usage_error("'%s' is not a process id", QUOTE(text));
    return parse_positive(text);
}

static int parse_count(const char *option, const char *text) {
    if (!parse_positive(text))
        exit_with_usage_error("--%s needs a whole number from 1, not '%s'", option, QUOTE(text));
    return parse_positive(text);
}

static nanos parse_seconds(const char *option, const char *text) {
    constexpr nanos MAX_DURATION = 24 * 3600 * SECOND;
    AUTO_FREE char *with_unit = format_string("%s s", text);
    nanos duration = MAX(settings_parse_duration(text), settings_parse_duration(with_unit));
    if (duration < MILLISECOND || duration > MAX_DURATION)
        exit_with_usage_error("--%s needs seconds or a time with a unit, from 1ms to 24h, not '%s'",
                              option, QUOTE(text));
    return duration;
}

static nanos parse_time(const char *option, const char *text) {
    nanos time = settings_parse_duration(text);
    if (time < 0)
        exit_with_usage_error("--%s needs a time with a unit, like 20ms, not '%s'", option,
                              QUOTE(text));
    return MAX(time, 1); /* zero would mean the default */
}

static void apply_option(struct options *options, const struct option *option, const char *value) {
    switch ((enum option_flag)option->val) {
    case OPTION_JSON:
        options->as_json = true;
        break;
    case OPTION_CHILDREN:
        options->with_children = true;
        break;
    case OPTION_WATCH:
        options->is_repeating = true;
        break;
    case OPTION_CHECK:
        options->is_check = true;
        break;
    case OPTION_BY_NAME:
        options->by_name = true;
        break;
    case OPTION_COUNT:
        options->count = parse_count(option->name, value);
        break;
    case OPTION_LIMIT:
        options->limit = parse_count(option->name, value);
        break;
    case OPTION_INTERVAL:
    case OPTION_SECONDS:
        options->duration = parse_seconds(option->name, value);
        break;
    case OPTION_CORE:
        options->core_path = value;
        break;
    case OPTION_PIN_THRESHOLD:
        options->pin_threshold = parse_time(option->name, value);
        break;
    }
}

static void parse_operands(struct options *options, int count, char **words,
                           enum operands operands) {
    if (operands == NO_PID && count)
        exit_with_usage_error("%s takes no argument, but got '%s'", options->command,
                              QUOTE(*words));
    options->pids = XNEWVEC(int, count);
    for (options->pid_count = 0; options->pid_count < count; options->pid_count++)
        options->pids[options->pid_count] = parse_pid(words[options->pid_count]);
    if (operands == ONE_PID && count != 1)
        exit_with_usage_error("%s needs one process id, but got %d; vtshim list shows them",
                              options->command, count);
}

struct options parse_options(int argc, char **argv, int allowed_flags, enum operands operands) {
    struct options options = {.command = argv[0]};
    for (int code, index = 0; (code = getopt_long(argc, argv, ":h", long_options, &index)) != -1;) {
        if (code == 'h')
            return (struct options){.needs_help = true};
        if (code == ':' && optopt & allowed_flags)
            exit_with_usage_error("%s needs a value", QUOTE(argv[optind - 1]));
        if (code & allowed_flags) {
            apply_option(&options, &long_options[index], optarg);
            continue;
        }
        AUTO_FREE char *name = code > UCHAR_MAX ? format_string("--%s", long_options[index].name)
                               : optopt && optopt <= UCHAR_MAX ? format_string("-%c", optopt)
                                                               : xstrdup(argv[optind - 1]);
        exit_with_usage_error("%s has no option '%s'; see vtshim %s --help", options.command,
                              QUOTE(name), options.command);
    }
    if (options.core_path && (optind < argc || options.with_children))
        exit_with_usage_error("--core takes neither a process id nor --children");
    parse_operands(&options, argc - optind, argv + optind, options.core_path ? NO_PID : operands);
    return options;
}
